/* SPDX-License-Identifier: MIT */
#include "guest.h"

#include <string.h>

#include "hardware/check.h"
#include "seam.h"

/* The first pages of the first huge blocks of each giant block. */
#define GIANTS 2U
#define HOT_BLOCKS 2U
#define HOT_PAGES_PER_BLOCK 3U
enum {
	HOT_PAGES = GIANTS * HOT_BLOCKS * HOT_PAGES_PER_BLOCK
};

/* Enough for a bitmap of one huge block. */
#define BLOCK_WORDS 128U

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)

struct slat_tree *tree;
bool retired;

/* Relaxed throughout, so that the test adds no ordering that could hide a race from TSan. */
static struct {
	/* The guest counts its writes; a migration copies that count whenever the page is dirty. */
	uint64_t written[HOT_PAGES];
	uint64_t copied[HOT_PAGES];
	bool dirty[HOT_PAGES];
	/* How often the host has moved each giant block. */
	uint64_t moves[GIANTS];
} guest;

void guest_reset(void)
{
	memset(&guest, 0, sizeof(guest));
	retired = false;
}

static uint64_t hot_gpa(unsigned int page)
{
	unsigned int block = page / HOT_PAGES_PER_BLOCK;

	return block / HOT_BLOCKS * block_bytes(2) + block % HOT_BLOCKS * span(1) +
	       page % HOT_PAGES_PER_BLOCK * span(0);
}

static uint64_t host_address(uint64_t gpa)
{
	return gpa + LOAD(guest.moves[gpa / block_bytes(2)]) % 1024 * GIANTS * block_bytes(2);
}

void note_report(void *caller, const struct slat_report *report)
{
	(void)caller;
	for (unsigned int page = 0; page < HOT_PAGES; page++) {
		uint64_t gpa = hot_gpa(page), offset = gpa - report->start.value;
		uint64_t index = offset / report->leaf_bytes;

		if (index >= 64 || !(report->dirty & BIT(index)))
			continue;
		assert_int_equal(slat_report_page(report, (unsigned int)index).value +
					 offset % report->leaf_bytes,
				 host_address(gpa));
		__atomic_store_n(&guest.dirty[page], true, __ATOMIC_RELAXED);
	}
}

static bool try_access(unsigned int page, unsigned int access)
{
	uint64_t hpa;
	bool allowed;

	pthread_mutex_lock(&self->cpu_lock);
	allowed = !retired && cpu_access(&self->cpu, hot_gpa(page), access, &hpa);
	if (allowed)
		assert_int_equal(hpa, host_address(hot_gpa(page)));
	if (allowed && access == SLAT_WRITE)
		__atomic_fetch_add(&guest.written[page], 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&self->cpu_lock);
	return allowed;
}

void step_hardware(void)
{
	unsigned int page = roll(HOT_PAGES);

	try_access(page, 1U << roll(3));
}

static void refill(void)
{
	assert_ok(slat_cache_fill(self->cache, roll(8) ? arch->levels - 1 : 1));
}

static bool by_dirty_bits(void)
{
	return arch->dirty_bit && roll(2);
}

static enum slat_result clean(struct slat_range range, unsigned int flags)
{
	return (by_dirty_bits() ? slat_harvest : slat_clear_dirty)(self->worker, range, flags);
}

static void find_resident(void *context, uint64_t gpa, struct slat_page_run *run)
{
	(void)context;
	run->resident = run->writable = run->wanted;
	for (uint64_t left = run->wanted; left; left &= left - 1) {
		const unsigned int i = __builtin_ctzll(left);

		run->hpa[i] = SLAT_HPA(host_address(gpa + i * span(0)));
	}
}

/* Shared. The few pages after the hot ones are never used. */
static void map_neighbours(const struct slat_fault *fault)
{
	const struct slat_ahead_request request = {
		.gpa = fault->gpa.value,
		.bounds = SLAT_RANGE(block_start(fault->gpa.value, 1), 8 * span(0)),
		.flags = fault->flags,
		.find = find_resident,
	};

	slat_map_ahead(self->worker, &request, slat_reach_of_fault(tree, &request).range);
}

static void handle_fault(uint64_t gpa, unsigned int access)
{
	struct slat_fault fault = { .gpa = SLAT_GPA(gpa),
				    .access = access,
				    .permissions = SLAT_RWX };
	enum slat_result result;

	fault.max_level = roll(8) ? roll(3) / 2 : arch->max_leaf_level;
	fault.flags = roll(2) ? SLAT_FAULT_LOGGED : 0;
	if (fault.flags && by_dirty_bits())
		fault.flags |= SLAT_FAULT_BY_DIRTY_BITS;
	enter(LOCKLESS);
	result = slat_fast_fault(self->worker, fault.gpa, access, fault.max_level);
	leave();
	assert_in_range(result, SLAT_OK, SLAT_DENIED);
	if (result == SLAT_OK)
		return;

	refill();
	enter(SHARED);
	fault.hpa.value = host_address(gpa);
	result = slat_fault(self->worker, &fault);
	if (result == SLAT_OK && roll(2))
		map_neighbours(&fault);
	leave();
	require(retired ? result == SLAT_RETIRED : result <= SLAT_RETRY || result == SLAT_NO_TABLES,
		"a fault: %s", slat_result_text(result));
}

void step_vcpu(void)
{
	unsigned int page = roll(HOT_PAGES), access = 1U << roll(3);

	if (try_access(page, access))
		return;
	handle_fault(hot_gpa(page), access);
	try_access(page, access);
}

static void copy_dirty_pages(void)
{
	for (unsigned int page = 0; page < HOT_PAGES; page++)
		if (__atomic_exchange_n(&guest.dirty[page], false, __ATOMIC_RELAXED))
			guest.copied[page] = LOAD(guest.written[page]);
}

/* Exclusive, so that no other thread sits on a report or a flush. The guest keeps running. */
static void migrate(void)
{
	uint64_t before[HOT_PAGES];

	enter(EXCLUSIVE);
	for (unsigned int page = 0; page < HOT_PAGES; page++)
		before[page] = LOAD(guest.written[page]);
	assert_ok(clean(SLAT_RANGE(0, GIANTS * block_bytes(2)), SLAT_NO_YIELD));
	copy_dirty_pages();
	for (unsigned int page = 0; page < HOT_PAGES; page++)
		require(guest.copied[page] >= before[page], "a write to page %u was lost", page);
	leave();
}

uint64_t expect_all_writes_reported(void)
{
	uint64_t writes = 0;

	copy_dirty_pages();
	for (unsigned int page = 0; page < HOT_PAGES; page++) {
		assert_int_equal(guest.copied[page], guest.written[page]);
		writes += guest.written[page];
	}
	return writes;
}

static void invalidate(struct slat_range range)
{
	bool moves = range.bytes == block_bytes(2);
	uint64_t giant = range.start.value / block_bytes(2);
	enum slat_result result;

	enter(EXCLUSIVE);
	result = slat_unmap(self->worker, &range, moves ? SLAT_NO_YIELD : 0);
	if (moves)
		__atomic_fetch_add(&guest.moves[giant], 1, __ATOMIC_RELAXED);
	leave();
	assert_true(result == SLAT_OK || (result == SLAT_NO_TABLES && !moves));
}

static enum slat_merge_verdict random_verdict(void *caller, struct slat_gpa start,
					      unsigned int level)
{
	(void)caller;
	(void)start;
	return level == 2 && roll(2) ? SLAT_MERGE_KEEP : roll(SLAT_MERGE_DROP + 1);
}

static enum slat_result shared_operation(uint64_t gpa, struct slat_range range)
{
	struct slat_range page = SLAT_RANGE(gpa, span(0));

	switch (roll(10)) {
	case 0:
	case 1:
		return slat_split(self->worker, &page, roll(2),
				  by_dirty_bits() ? SLAT_SPLIT_BY_DIRTY_BITS : 0);
	case 2:
	case 3:
		return slat_merge(self->worker, range, random_verdict, 0);
	case 4:
		return slat_write_protect(self->worker, range, 0, 0);
	case 5:
		return clean(range, 0);
	case 6:
		return slat_write_protect_mask(self->worker, SLAT_GPA(gpa), 5, 0);
	case 7:
	case 8:
		return slat_recover(self->worker, 1 + roll(2), random_verdict,
				    roll(2) ? SLAT_RECOVER_NO_BACKOFF : 0, NULL);
	default:
		return slat_clear_dirty_mask(self->worker, SLAT_GPA(gpa), 3, 0);
	}
}

static void work_in_shared_mode(uint64_t gpa, struct slat_range range)
{
	enum slat_result result;

	enter(SHARED);
	result = shared_operation(gpa, range);
	leave();
	require(result == SLAT_OK || result == SLAT_NO_TABLES ||
			(retired && result == SLAT_RETIRED),
		"housekeeping: %s", slat_result_text(result));
}

static void age(struct slat_range range)
{
	const uint64_t only[BLOCK_WORDS] = { roll(8) };
	uint64_t young[BLOCK_WORDS];
	struct slat_aging aging = { .any_young = false };
	unsigned int flags = roll(2) ? SLAT_AGE_FLUSH : 0;

	if (range.bytes == span(1) && roll(2)) {
		aging.only = only;
		aging.young = young;
	}
	flags |= roll(2) ? SLAT_AGE_SKIP_IDLE : 0;
	enter(LOCKLESS);
	assert_ok(slat_age(self->worker, range, flags, &aging));
	assert_true(slat_tree_count(tree).tables < 1000);
	leave();
}

void step_housekeeping(void)
{
	uint64_t gpa = hot_gpa(roll(HOT_PAGES));
	unsigned int level = roll(3), choice = roll(16);
	struct slat_range range = SLAT_RANGE(gpa - gpa % block_bytes(level), block_bytes(level));

	refill();
	if (!roll(8))
		slat_cache_shrink(actors[roll(ACTOR_COUNT)].cache);
	if (choice == 0)
		migrate();
	else if (choice == 1)
		invalidate(range);
	else if (choice < 4)
		age(range);
	else
		work_in_shared_mode(gpa, range);
}
