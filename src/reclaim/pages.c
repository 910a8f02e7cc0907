/* SPDX-License-Identifier: MIT */
/* Recording page events, and reporting page ages. Nothing waits, so no fault queues for aging. */
#include "config.h"
#include "reclaim/reclaim.h"

/*
 * A page that refaults within this many generations would have stayed, had there been about half as
 * much memory again, so it is protected at once. One that a long scan returns to is not.
 */
#define RECENT_GENERATIONS 4U

/* The pages that these bytes touch. */
static enum slat_result find_area_pages(const struct slat_area *area, struct slat_hva start,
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

static uint32_t page_on_arrival(uint32_t page, uint64_t now)
{
	const bool recent_refault = slat_page_state(page) == SLAT_EVICTED &&
				    slat_page_age(page, now) < RECENT_GENERATIONS;

	return slat_page_in_generation(
		SLAT_RESIDENT | (recent_refault ? SLAT_PAGE_PROTECTED : SLAT_PAGE_FRESH), now);
}

static uint32_t page_after_event(uint32_t page, enum slat_page_event event, uint64_t now)
{
	if (event == SLAT_PAGE_FREED)
		return SLAT_ABSENT;
	if (!is_in_memory(page))
		return event == SLAT_PAGE_ARRIVED ? page_on_arrival(page, now) : page;

	switch (event) {
	case SLAT_PAGE_USED:
		return page | SLAT_PAGE_REFERENCED;
	case SLAT_PAGE_PINNED:
		return page | SLAT_PAGE_UNEVICTABLE;
	case SLAT_PAGE_UNPINNED:
		return page & SLAT_PAGE_UNEVICTABLE
			       ? (page & ~SLAT_PAGE_UNEVICTABLE) | SLAT_PAGE_REFERENCED
			       : page;
	case SLAT_PAGE_EVICTED:
		return slat_page_in_generation(SLAT_EVICTED, now);
	case SLAT_PAGE_KEPT:
		if (slat_page_state(page) == SLAT_VICTIM)
			return slat_page_in_generation(slat_page_in_state(page, SLAT_RESIDENT),
						       now);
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
	enum slat_result result = find_area_pages(area, start, bytes, &pages);

	if (event < SLAT_PAGE_ARRIVED || event > SLAT_PAGE_FREED)
		return SLAT_BAD_EVENT;
	if (result != SLAT_OK)
		return result;

	for (size_t i = pages.first; i < pages.end; i++) {
		uint32_t old = slat_page_read(&area->pages[i]), page;

		/* Aging, picking and other events race for the word. The loser starts over. */
		do
			page = page_after_event(old, event, slat_reclaim_now(area->vm->reclaim));
		while (!slat_page_try_cmpxchg(&area->pages[i], &old, page));
		if (page != old)
			count_change(area, i, old, page);
	}
	return SLAT_OK;
}

/* Read the generation after the page: a racing walk could stamp a newer one, and the age wrap. */
static uint8_t public_age(const struct slat_area *area, uint32_t page)
{
	if (slat_page_state(page) != SLAT_RESIDENT)
		return slat_page_state(page) == SLAT_ABSENT ? SLAT_AGE_ABSENT : SLAT_AGE_EVICTED;
	if (page & SLAT_PAGE_REFERENCED)
		return 0;
	return (uint8_t)slat_min(slat_page_age(page, slat_reclaim_now(area->vm->reclaim)),
				 SLAT_AGES - 1);
}

enum slat_result slat_reclaim_ages(const struct slat_area *area, struct slat_hva start,
				   uint64_t bytes, uint8_t *ages)
{
	struct slat_pages pages;
	enum slat_result result = find_area_pages(area, start, bytes, &pages);

	if (result != SLAT_OK)
		return result;
	for (size_t i = pages.first; i < pages.end; i++)
		*ages++ = public_age(area, slat_page_read(&area->pages[i]));
	return SLAT_OK;
}

static void count_pages(const struct slat_area *area, struct slat_pages pages,
			struct slat_reclaim_stats *stats)
{
	const uint64_t bytes = SLAT_BIT(area->page_shift);

	for (size_t i = pages.first; i < pages.end; i++) {
		const uint32_t page = slat_page_read(&area->pages[i]);

		if (slat_page_state(page) != SLAT_RESIDENT)
			continue;
		stats->bytes_by_age[public_age(area, page)] += bytes;
		stats->resident_bytes += bytes;
		if (page & SLAT_PAGE_PROTECTED)
			stats->protected_bytes += bytes;
	}
}

enum slat_result slat_reclaim_stats(const struct slat_reclaim_vm *vm,
				    struct slat_reclaim_stats *stats)
{
	struct slat_reclaim_stats all = {
		.generations = slat_reclaim_now(vm->reclaim) - SLAT_FIRST_GENERATION,
		.evictions = __atomic_load_n(&vm->evictions, __ATOMIC_RELAXED),
		.refaults = __atomic_load_n(&vm->refaults, __ATOMIC_RELAXED),
		.rescues = vm->rescues,
		.tables_walked = vm->tables_walked,
		.tables_skipped = vm->tables_skipped,
	};

	for (const struct slat_area *area = vm->reclaim->areas; area; area = area->next)
		for (size_t table = 0; area->vm == vm && table < area->table_count; table++)
			if (slat_pages_in_memory(&area->tables[table]))
				count_pages(area, slat_area_table_pages(area, table), &all);
	return slat_stats_copy(stats, &all, sizeof(all));
}
