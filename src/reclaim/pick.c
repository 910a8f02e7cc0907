/* SPDX-License-Identifier: MIT */
/*
 * Picking victims, lowest rank first. A page's rank is the generation of its last use, plus a head
 * start if it is protected. So a scan's pages go before a working set's, until that falls idle.
 */
#include "reclaim/reclaim.h"
#include "config.h"

/* A generation ends once this share of memory has been picked. */
#define GENERATIONS_IN_MEMORY 8U

/* Long enough for all of memory to turn over. */
#define HEAD_START GENERATIONS_IN_MEMORY

/* One walk makes the used pages old, and the second shows which of them have stayed so. */
#define WALKS_BEFORE_FORCE 2U

struct pick_request {
	struct slat_victim *victims;
	size_t capacity;
	size_t count;
	uint64_t bytes_left;
	/* Everything is in use, and something must go all the same. */
	bool forced;
};

static bool is_filled(const struct pick_request *request)
{
	return !request->bytes_left || request->count == request->capacity;
}

static bool can_spare_a_page(const struct slat_area *area)
{
	const int64_t bytes = __atomic_load_n(&area->vm->resident_bytes, __ATOMIC_RELAXED);
	const uint64_t resident = bytes > 0 ? (uint64_t)bytes : 0;
	const uint64_t minimum = area->vm->config.minimum;

	return resident > minimum && resident - minimum >= SLAT_BIT(area->page_shift);
}

static bool is_evictable(uint32_t page)
{
	return (page & (SLAT_PAGE_STATE | SLAT_PAGE_UNEVICTABLE)) == SLAT_RESIDENT;
}

static uint64_t rank_of(uint32_t page, uint64_t now)
{
	return now - slat_page_age(page, now) + (page & SLAT_PAGE_PROTECTED ? HEAD_START : 0);
}

/* The youngest generation has had no time to show whether it is in use. */
static bool is_cold_enough(const struct slat_reclaim *reclaim, const struct pick_request *request,
			   uint32_t page)
{
	const uint64_t now = slat_reclaim_now(reclaim);

	return is_evictable(page) && rank_of(page, now) <= reclaim->sweep.rank &&
	       (request->forced || slat_page_age(page, now));
}

/*
 * Look-around: testing a victim's neighbours costs little more than testing it alone, and saves
 * each of them its own test. No accessed bit is cleared, so this needs no TLB flush, and a huge PTE
 * stays young for its other pages. The next aging walk clears the bits.
 */
static void look_around(const struct slat_area *area, struct slat_pages group)
{
	const uint64_t now = slat_reclaim_now(area->vm->reclaim);

	slat_area_test_young(area, group, SLAT_AGE_TEST_ONLY);
	for (size_t i = group.first; i < group.end; i++) {
		uint32_t page = slat_page_read(&area->pages[i]);

		if (slat_page_state(page) != SLAT_RESIDENT || !slat_page_age(page, now) ||
		    !((page & SLAT_PAGE_REFERENCED) || slat_area_was_young(area, i - group.first)))
			continue;
		while (slat_page_state(page) == SLAT_RESIDENT &&
		       !slat_page_try_cmpxchg(&area->pages[i], &page,
					      slat_page_promoted(page, now)))
			;
		slat_area_table_activate(slat_area_table_of(area, i));
		area->vm->rescues++;
	}
}

static bool continues_last_victim(const struct pick_request *request, const struct slat_area *area,
				  size_t index)
{
	const struct slat_victim *last =
		request->count ? &request->victims[request->count - 1] : NULL;

	return last && last->area == area &&
	       last->start.value + last->bytes == slat_area_address(area, index);
}

/* False if the request is full, or the VM is down to its minimum. */
static bool try_take(struct pick_request *request, struct slat_area *area, size_t index,
		     uint32_t page)
{
	const uint64_t bytes = SLAT_BIT(area->page_shift);
	const bool continues = continues_last_victim(request, area, index);

	if (!request->bytes_left || (!continues && is_filled(request)) || !can_spare_a_page(area))
		return false;
	/*
	 * The exchange fails if the page was pinned, freed or used since it was read. Skip it then,
	 * unless it was only used and the pick is forced.
	 */
	while (!slat_page_try_cmpxchg(&area->pages[index], &page,
				      slat_page_in_state(page, SLAT_VICTIM)))
		if (!request->forced || !is_evictable(page))
			return true;

	__atomic_fetch_sub(&area->vm->resident_bytes, (int64_t)bytes, __ATOMIC_RELAXED);
	area->vm->reclaim->picked += bytes;
	request->bytes_left -= slat_min(request->bytes_left, bytes);
	if (!continues)
		request->victims[request->count++] =
			(struct slat_victim){ area, area->context,
					      SLAT_HVA(slat_area_address(area, index)), 0 };
	request->victims[request->count - 1].bytes += bytes;
	return true;
}

/* False if it stopped before it had taken every page that is cold enough. */
static bool pick_in_table(struct pick_request *request, struct slat_area *area, size_t table)
{
	const struct slat_reclaim *reclaim = area->vm->reclaim;
	const struct slat_pages pages = slat_area_table_pages(area, table);
	const uint64_t now = slat_reclaim_now(reclaim);
	/* Pages that come later have no lower rank than this. */
	uint64_t lowest = now;
	size_t looked_until = request->forced ? pages.end : pages.first;

	for (size_t i = pages.first; i < pages.end; i++) {
		uint32_t page = slat_page_read(&area->pages[i]);

		if (i >= looked_until && is_cold_enough(reclaim, request, page)) {
			const size_t first = i - (i - pages.first) % SLAT_GROUP;

			looked_until = slat_min(first + SLAT_GROUP, pages.end);
			look_around(area, (struct slat_pages){ first, looked_until });
			page = slat_page_read(&area->pages[i]);
		}
		if (is_cold_enough(reclaim, request, page)) {
			if (!try_take(request, area, i, page))
				return false;
		} else if (slat_page_state(page) == SLAT_RESIDENT) {
			lowest = slat_min(lowest, rank_of(page, now));
		}
	}
	area->tables[table].lowest_rank = lowest;
	return true;
}

/* Does not advance past a table that still has pages to evict. */
static void sweep_one_table(struct slat_reclaim *reclaim, struct pick_request *request)
{
	struct slat_sweep *sweep = &reclaim->sweep;
	const struct slat_area_table *table;

	if (!sweep->area) {
		sweep->area = reclaim->areas;
		sweep->table = 0;
	}
	table = &sweep->area->tables[sweep->table];
	if (slat_pages_in_memory(table) && can_spare_a_page(sweep->area)) {
		if (table->lowest_rank <= sweep->rank &&
		    !pick_in_table(request, sweep->area, sweep->table) && is_filled(request))
			return;
		sweep->next_rank = slat_min(sweep->next_rank, table->lowest_rank);
	}

	sweep->tables_left--;
	if (++sweep->table == sweep->area->table_count) {
		sweep->area = sweep->area->next;
		sweep->table = 0;
	}
}

/* Sweeps until the request is filled, or the highest rank has had its round. */
static void sweep(struct slat_reclaim *reclaim, struct pick_request *request)
{
	struct slat_sweep *sweep = &reclaim->sweep;
	const uint64_t highest = slat_reclaim_now(reclaim) + HEAD_START - !request->forced;

	while (!is_filled(request) && sweep->rank <= highest) {
		if (sweep->tables_left) {
			sweep_one_table(reclaim, request);
			continue;
		}
		sweep->rank = slat_max(sweep->rank + 1, sweep->next_rank);
		sweep->next_rank = ~(uint64_t)0;
		sweep->tables_left = reclaim->table_count;
	}
}

static bool any_vm_can_spare(const struct slat_reclaim *reclaim)
{
	for (const struct slat_area *area = reclaim->areas; area; area = area->next)
		if (can_spare_a_page(area))
			return true;
	return false;
}

size_t slat_reclaim_pick(struct slat_reclaim *reclaim, uint64_t bytes, struct slat_victim *victims,
			 size_t capacity)
{
	struct pick_request request = { .victims = victims,
					.capacity = capacity,
					.bytes_left = bytes };

	if (is_filled(&request) || !any_vm_can_spare(reclaim))
		return 0;
	if (reclaim->picked > reclaim->in_memory / GENERATIONS_IN_MEMORY)
		slat_cannot_fail(slat_reclaim_age(reclaim, 0));

	sweep(reclaim, &request);
	for (unsigned int walks = 0; !request.count && walks < WALKS_BEFORE_FORCE; walks++) {
		slat_cannot_fail(slat_reclaim_age(reclaim, 0));
		sweep(reclaim, &request);
	}
	if (!request.count) {
		request.forced = true;
		slat_sweep_restart(reclaim);
		sweep(reclaim, &request);
	}
	return request.count;
}
