/* SPDX-License-Identifier: MIT */
/*
 * The aging walk, which starts a new LRU generation and moves accessed pages into it. It skips most
 * idle tables, so their pages may look older than they are. That is safe, because a page's accessed
 * bit is tested again before it is picked for eviction.
 */
#include "reclaim/reclaim.h"
#include "vm/state.h"

/* A page has 1 << this many bits in a VM's bitmap: one for each base page, if it fits a batch. */
static unsigned int bits_shift(const struct slat_area *area)
{
	const unsigned int shift = area->page_shift - area->vm->base_shift;

	return shift > SLAT_BATCH_SHIFT ? 0 : shift;
}

static void mark_resident(const struct slat_area *area, struct slat_pages pages, uint64_t *bitmap)
{
	const unsigned int shift = bits_shift(area);
	const size_t count = pages.end - pages.first;

	__builtin_memset(bitmap, 0, slat_bitmap_words(count << shift) * sizeof(*bitmap));
	for (size_t i = 0; i < count; i++) {
		const uint64_t end = (i + 1) << shift;
		const uint64_t resident =
			slat_page_state(slat_page_read(&area->pages[pages.first + i])) ==
			SLAT_RESIDENT;

		/* No branch on the state, which is as good as random. */
		for (uint64_t bit = i << shift; bit < end; bit = slat_next_word(bit))
			bitmap[bit / 64] |= slat_word_part(bit, end) & -resident;
	}
}

void slat_area_test_young(const struct slat_area *area, struct slat_pages pages, unsigned int flags)
{
	const struct slat_reclaim_vm *vm = area->vm;
	struct slat_reclaim *reclaim = vm->reclaim;
	const struct slat_hva start = SLAT_HVA(slat_area_address(area, pages.first));
	const uint64_t bytes = (pages.end - pages.first) << area->page_shift;
	const bool fits = bytes >> vm->base_shift <= SLAT_BIT(SLAT_BATCH_SHIFT);
	struct slat_aging aging = { 0 };

	if (fits) {
		mark_resident(area, pages, reclaim->to_test);
		aging = (struct slat_aging){ .only = reclaim->to_test, .young = reclaim->young };
	}
	if (vm->config.age)
		vm->config.age(vm->config.context, vm->agent, start, bytes, flags, &aging);
	else
		slat_cannot_fail(slat_vm_age_host(vm->agent, start, bytes, flags, &aging));
	if (!fits)
		reclaim->young[0] = aging.any_young;
}

/* A huge page may be mapped in pieces, and is young if any of them is. */
bool slat_area_was_young(const struct slat_area *area, size_t nth_page)
{
	const uint64_t *young = area->vm->reclaim->young;
	const uint64_t end = (nth_page + 1) << bits_shift(area);

	for (uint64_t bit = nth_page << bits_shift(area); bit < end; bit = slat_next_word(bit))
		if (young[bit / 64] & slat_word_part(bit, end))
			return true;
	return false;
}

/* An idle table is visited once in this many walks, in case it is in use again. */
#define IDLE_PERIOD 8U

/* This many neighbouring idle tables are visited together, to share a TLB flush. */
#define IDLE_NEIGHBOURS 64U

static void promote_if_used(const struct slat_area *area, size_t index, bool young, uint64_t now)
{
	uint32_t page = slat_page_read(&area->pages[index]);

	/* The page may be freed or pinned meanwhile. The exchange then fails, and we look again. */
	do {
		if (slat_page_state(page) != SLAT_RESIDENT ||
		    !(young || (page & SLAT_PAGE_REFERENCED)))
			return;
	} while (!slat_page_try_cmpxchg(&area->pages[index], &page,
					slat_page_promoted(page, now) &
						~(SLAT_PAGE_FRESH | SLAT_PAGE_REFERENCED)));
	slat_area_table_activate(slat_area_table_of(area, index));
}

/* Flushes: a TLB hit sets no accessed bit, so the hottest pages would otherwise look idle. */
static void age_batch(const struct slat_area *area, struct slat_pages batch, uint64_t now)
{
	if (batch.first == batch.end)
		return;
	slat_area_test_young(area, batch, SLAT_AGE_FLUSH);
	for (size_t i = batch.first; i < batch.end; i++)
		promote_if_used(area, i, slat_area_was_young(area, i - batch.first), now);
}

static bool should_visit_table(const struct slat_area *area, size_t index, bool everywhere,
			       uint64_t now)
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

/* A batch is whole tables: a huge PTE that two batches shared would look idle in the second. */
static void walk_area(const struct slat_area *area, bool everywhere, uint64_t now)
{
	const size_t most = SLAT_BIT(area->vm->base_shift + SLAT_BATCH_SHIFT) >> area->page_shift;
	struct slat_pages batch = { 0, 0 };

	for (size_t table = 0; table < area->table_count; table++) {
		const struct slat_pages pages = slat_area_table_pages(area, table);

		if (!should_visit_table(area, table, everywhere, now))
			continue;
		if (pages.first != batch.end || pages.end - batch.first > most) {
			age_batch(area, batch, now);
			batch.first = pages.first;
		}
		batch.end = pages.end;
	}
	age_batch(area, batch, now);
}

enum slat_result slat_reclaim_age(struct slat_reclaim *reclaim, unsigned int flags)
{
	const uint64_t now = slat_reclaim_now(reclaim) + 1;
	uint64_t in_memory = 0;

	if (flags & ~SLAT_RECLAIM_EVERYWHERE)
		return SLAT_BAD_FLAGS;
	__atomic_store_n(&reclaim->generation, now, __ATOMIC_RELAXED);
	for (const struct slat_area *area = reclaim->areas; area; area = area->next) {
		walk_area(area, flags & SLAT_RECLAIM_EVERYWHERE, now);
		for (size_t table = 0; table < area->table_count; table++)
			in_memory += slat_pages_in_memory(&area->tables[table]) << area->page_shift;
	}
	reclaim->in_memory = in_memory;
	reclaim->picked = 0;
	slat_sweep_restart(reclaim);
	return SLAT_OK;
}
