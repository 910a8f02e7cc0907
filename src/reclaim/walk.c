/* SPDX-License-Identifier: MIT */
/*
 * The aging walk. It asks only about the tables that were active, so pages elsewhere may look older
 * than they are. That is safe, because picking asks again about every victim.
 */
#include "reclaim/reclaim.h"

/* Each idle table is asked about once in so many walks, in case it has woken up. */
#define IDLE_PERIOD 8U

/* Neighbouring tables take their turn together, so that they share a flush. */
#define IDLE_NEIGHBOURS 64U

static void promote_if_used(const struct slat_area *area, size_t index, bool young, uint64_t now)
{
	uint32_t page = slat_page_read(&area->pages[index]);

	do {
		if (slat_page_state(page) != SLAT_RESIDENT ||
		    !(young || (page & SLAT_PAGE_TOUCHED)))
			return;
	} while (!slat_page_try_change(&area->pages[index], &page,
				       slat_page_promoted(page, now) &
					       ~(SLAT_PAGE_FRESH | SLAT_PAGE_TOUCHED)));
	slat_area_table_activate(slat_area_table_of(area, index));
}

/* Flushes, or the pages that never leave a TLB, the hottest of all, would look idle. */
static void age_batch(const struct slat_area *area, struct slat_pages batch, uint64_t now)
{
	if (batch.first == batch.end)
		return;
	slat_area_ask(area, batch, SLAT_AGE_FLUSH);
	for (size_t i = batch.first; i < batch.end; i++)
		promote_if_used(area, i, slat_area_was_young(area, i - batch.first), now);
}

static bool passes_filter(const struct slat_area *area, size_t index, bool everywhere, uint64_t now)
{
	struct slat_area_table *table = &area->tables[index];

	if (!slat_pages_in_memory(table))
		return false;
	if (__atomic_exchange_n(&table->active, false, __ATOMIC_RELAXED) || everywhere ||
	    (index / IDLE_NEIGHBOURS + now) % IDLE_PERIOD == 0) {
		area->vm->tables_walked++;
		return true;
	}
	area->vm->tables_skipped++;
	return false;
}

/* A batch is whole tables, because a huge leaf that two calls shared would be old in the second. */
static void walk_area(const struct slat_area *area, bool everywhere, uint64_t now)
{
	const size_t most = SLAT_BIT(area->vm->base_shift + SLAT_BATCH_SHIFT) >> area->page_shift;
	struct slat_pages batch = { 0, 0 };

	for (size_t table = 0; table < area->table_count; table++) {
		const struct slat_pages pages = slat_area_table_pages(area, table);

		if (!passes_filter(area, table, everywhere, now))
			continue;
		if (pages.first != batch.end || pages.end - batch.first > most) {
			age_batch(area, batch, now);
			batch.first = pages.first;
		}
		batch.end = pages.end;
	}
	age_batch(area, batch, now);
}

void slat_reclaim_walk(struct slat_reclaim *reclaim, bool everywhere)
{
	const uint64_t now = slat_reclaim_now(reclaim) + 1;
	uint64_t in_memory = 0;

	__atomic_store_n(&reclaim->generation, now, __ATOMIC_RELAXED);
	for (const struct slat_area *area = reclaim->areas; area; area = area->next) {
		walk_area(area, everywhere, now);
		for (size_t table = 0; table < area->table_count; table++)
			in_memory += slat_pages_in_memory(&area->tables[table]) << area->page_shift;
	}
	reclaim->in_memory = in_memory;
	reclaim->picked = 0;
	slat_sweep_restart(reclaim);
}

enum slat_result slat_reclaim_age(struct slat_reclaim *reclaim, unsigned int flags)
{
	if (flags & ~SLAT_RECLAIM_EVERYWHERE)
		return SLAT_BAD_FLAGS;
	slat_reclaim_walk(reclaim, flags & SLAT_RECLAIM_EVERYWHERE);
	return SLAT_OK;
}
