/* SPDX-License-Identifier: MIT */
/* Ages by address, and the working-set histogram. */
#include "config.h"
#include "reclaim/reclaim.h"

/* Reads the clock after the page, whose stamp may be of a generation that has only just begun. */
static uint8_t public_age(const struct slat_area *area, uint32_t page)
{
	if (slat_page_state(page) != SLAT_RESIDENT)
		return slat_page_state(page) == SLAT_ABSENT ? SLAT_AGE_ABSENT : SLAT_AGE_EVICTED;
	if (page & SLAT_PAGE_TOUCHED)
		return 0;
	return (uint8_t)slat_min(slat_page_age(page, slat_reclaim_now(area->vm->reclaim)),
				 SLAT_AGES - 1);
}

enum slat_result slat_reclaim_ages(const struct slat_area *area, struct slat_hva start,
				   uint64_t bytes, uint8_t *ages)
{
	struct slat_pages pages;
	enum slat_result result = slat_area_find_pages(area, start, bytes, &pages);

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
