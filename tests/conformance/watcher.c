/* SPDX-License-Identifier: MIT */
/* A worker's watcher, which KVM traces with. A copy of the tree is kept from its calls alone. */
#include <string.h>

#include "suite.h"
#include "tree/state.h"

#define BLOCKS 2U
#define MOST_ENTRIES 8192U

/* The entries of each level that cover so many blocks from BASE on. */
static uint64_t copy[SLAT_MAX_LEVELS][BLOCKS * MOST_ENTRIES];

static uint64_t *copy_of(uint64_t gpa, unsigned int level)
{
	return &copy[level][(gpa - block_start(BASE, level)) / span(level)];
}

static void watch(void *caller, uint64_t gpa, unsigned int level, uint64_t before, uint64_t after)
{
	const struct decoded linked = arch->decode(after, level);

	assert_ptr_equal(caller, me);
	assert_int_equal(gpa % span(level), 0);
	assert_in_range(gpa, block_start(BASE, level), BASE + BLOCKS * HUGE - 1);
	assert_int_equal(before, *copy_of(gpa, level));
	*copy_of(gpa, level) = after;

	/* A table is filled before it is linked, so those entries never changed. */
	if (level == 1 && linked.kind == ENTRY_TABLE &&
	    arch->decode(before, level).kind != ENTRY_TABLE)
		memcpy(copy_of(gpa, 0), frame_at(linked.address)->entries,
		       entries_at(0) * sizeof(uint64_t));
}

static void expect_true_copy(void)
{
	for (uint64_t block = BASE; block < BASE + BLOCKS * HUGE; block += HUGE) {
		const unsigned int lowest = last_level(block);
		const uint64_t *pages = lowest ? NULL : table_at(block, 0)->entries;

		for (unsigned int level = 1; level < arch->levels; level++)
			assert_int_equal(
				*copy_of(block, level),
				level < lowest
					? machine.empty
					: table_at(block, level)->entries[index_at(block, level)]);
		for (unsigned int i = 0; i < entries_at(0); i++)
			require(copy_of(block, 0)[i] == (pages ? pages[i] : machine.empty),
				"the watcher has not heard of page %u", i);
	}
}

static void start_watching(void)
{
	require(entries_at(0) <= MOST_ENTRIES, "raise MOST_ENTRIES");
	for (unsigned int level = 0; level < arch->levels; level++)
		for (unsigned int i = 0; i < BLOCKS * (level ? 1 : entries_at(0)); i++)
			copy[level][i] = machine.empty;
	me->worker->trace_pte = watch;
}

static void watcher_hears_of_each_change_once_and_in_order(void)
{
	struct slat_fault logged = fault_for(BASE + PAGE, SLAT_WRITE, 1);

	logged.flags = SLAT_FAULT_LOGGED;
	start_watching();
	assert_ok(handle_fault(logged));
	map(BASE + HUGE, HUGE, SLAT_RWX);
	expect_true_copy();

	/* A page, and then whole ranges: each has a quicker way for when nobody watches. */
	age(BASE + PAGE, PAGE, 0);
	expect_true_copy();
	age(BASE, BLOCKS * HUGE, SLAT_AGE_SKIP_IDLE);
	clear_dirty(BASE, BLOCKS * HUGE);
	expect_true_copy();

	map(BASE + HUGE + PAGE, 8 * PAGE, SLAT_RWX);
	write_protect(BASE + HUGE, HUGE);
	set_permissions(BASE, 2 * PAGE, SLAT_READ);
	unmap(BASE + 2 * PAGE, PAGE);
	expect_true_copy();

	merge(BASE, BLOCKS * HUGE, SLAT_MERGE_FILL_OR_DROP);
	expect_counts(0, 1, 0);
	expect_true_copy();

	split(BASE + HUGE, HUGE, 0);
	unmap(0, GUEST_BYTES);
	assert_int_equal(last_level(BASE), arch->levels - 1);
	expect_true_copy();
}

const struct test watcher_tests[] = {
	TEST(watcher_hears_of_each_change_once_and_in_order),
	END_OF_TESTS,
};
