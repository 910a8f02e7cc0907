/* SPDX-License-Identifier: MIT */
/* What the embedder tells of pages. Nothing here waits, so a fault never queues behind a walk. */
#include "reclaim/reclaim.h"

/*
 * A page that is back within so many generations would have stayed, had there been about half as
 * much memory again. It is protected at once. One that a long scan comes round to is not.
 */
#define RECENT_GENERATIONS 4U

enum slat_result slat_area_find_pages(const struct slat_area *area, struct slat_hva start,
				      uint64_t bytes, struct slat_pages *pages)
{
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	if (start.value < area->start || start.value >= area->end ||
	    bytes > area->end - start.value)
		return SLAT_OUTSIDE_AREA;
	pages->first = (start.value - area->start) >> area->page_shift;
	pages->end = ((start.value - area->start + bytes - 1) >> area->page_shift) + 1;
	return SLAT_OK;
}

static bool is_in_memory(uint32_t page)
{
	return slat_page_state(page) == SLAT_RESIDENT || slat_page_state(page) == SLAT_VICTIM;
}

static uint32_t arrived(uint32_t page, uint64_t now)
{
	const bool soon = slat_page_state(page) == SLAT_EVICTED &&
			  slat_page_age(page, now) < RECENT_GENERATIONS;

	return slat_page_stamped(SLAT_RESIDENT | (soon ? SLAT_PAGE_PROTECTED : SLAT_PAGE_FRESH),
				 now);
}

static uint32_t after(uint32_t page, enum slat_page_event event, uint64_t now)
{
	if (event == SLAT_PAGE_FREED)
		return SLAT_ABSENT;
	if (!is_in_memory(page))
		return event == SLAT_PAGE_ARRIVED ? arrived(page, now) : page;

	switch (event) {
	case SLAT_PAGE_USED:
		return page | SLAT_PAGE_TOUCHED;
	case SLAT_PAGE_PINNED:
		return page | SLAT_PAGE_HELD;
	case SLAT_PAGE_UNPINNED:
		return page & SLAT_PAGE_HELD ? (page & ~SLAT_PAGE_HELD) | SLAT_PAGE_TOUCHED : page;
	case SLAT_PAGE_EVICTED:
		return slat_page_stamped(SLAT_EVICTED, now);
	case SLAT_PAGE_KEPT:
		if (slat_page_state(page) == SLAT_VICTIM)
			return slat_page_stamped(slat_page_in_state(page, SLAT_RESIDENT), now);
		return page;
	default:
		return page;
	}
}

static void count_change(const struct slat_area *area, size_t index, uint32_t old, uint32_t page)
{
	struct slat_area_table *table = slat_area_table_of(area, index);
	struct slat_reclaim_vm *vm = area->vm;
	const enum slat_page_state from = slat_page_state(old), to = slat_page_state(page);
	const int64_t bytes = (int64_t)SLAT_BIT(area->page_shift);

	if (to == SLAT_RESIDENT)
		slat_area_table_activate(table);
	if (from == to)
		return;

	if (is_in_memory(old) != is_in_memory(page))
		__atomic_fetch_add(&table->in_memory, is_in_memory(page) ? 1 : -1,
				   __ATOMIC_RELAXED);
	if (from == SLAT_RESIDENT || to == SLAT_RESIDENT)
		__atomic_fetch_add(&vm->resident_bytes, to == SLAT_RESIDENT ? bytes : -bytes,
				   __ATOMIC_RELAXED);
	if (to == SLAT_EVICTED)
		__atomic_fetch_add(&vm->evictions, 1, __ATOMIC_RELAXED);
	else if (from == SLAT_EVICTED && to == SLAT_RESIDENT)
		__atomic_fetch_add(&vm->refaults, 1, __ATOMIC_RELAXED);
}

enum slat_result slat_reclaim_note(struct slat_area *area, struct slat_hva start, uint64_t bytes,
				   enum slat_page_event event)
{
	struct slat_pages pages;
	enum slat_result result = slat_area_find_pages(area, start, bytes, &pages);

	if (event < SLAT_PAGE_ARRIVED || event > SLAT_PAGE_FREED)
		return SLAT_BAD_EVENT;
	if (result != SLAT_OK)
		return result;

	for (size_t i = pages.first; i < pages.end; i++) {
		uint32_t old = slat_page_read(&area->pages[i]), page;

		do
			page = after(old, event, slat_reclaim_now(area->vm->reclaim));
		while (!slat_page_try_change(&area->pages[i], &old, page));
		if (page != old)
			count_change(area, i, old, page);
	}
	return SLAT_OK;
}
