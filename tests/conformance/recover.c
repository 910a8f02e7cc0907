/* SPDX-License-Identifier: MIT */
/* slat_recover(), without its back-off. */
#include "suite.h"

#define PLAINLY SLAT_RECOVER_NO_BACKOFF
#define BATCH_TABLES 32U

static void fetch_from_blocks(uint64_t count)
{
	enable_nx_rule(1);
	for (uint64_t block = 0; block < count; block++)
		assert_int_equal(touch(BASE + block * HUGE, SLAT_EXECUTE), 1);
	assert_int_equal(marked_tables(), count);
	machine.count = (struct machine_counters){ 0 };
}

static void recovery_takes_the_oldest_share_rounded_up(void)
{
	static const uint64_t order[] = { 4, 0, 6, 2, 5, 1, 3 };
	static const uint64_t shares[] = { 3, 2, 1, 1, 0 };
	size_t recovered = 0;

	enable_nx_rule(1);
	for (size_t i = 0; i < COUNT_OF(order); i++)
		touch(BASE + order[i] * HUGE, SLAT_EXECUTE);
	for (size_t pass = 0; pass < COUNT_OF(shares); pass++) {
		assert_recovery(recover(3, SLAT_MERGE_IF_FULL, 0), .merged = shares[pass]);
		recovered += shares[pass];
		for (size_t i = 0; i < COUNT_OF(order); i++)
			assert_int_equal(leaf_at(BASE + order[i] * HUGE).level, i < recovered);
		assert_int_equal(marked_tables(), COUNT_OF(order) - recovered);
	}
	fetch_from_blocks(2);
	assert_recovery(recover(~0U, SLAT_MERGE_IF_FULL, 0), .merged = 1);
}

static void recovery_in_place_costs_no_fault_until_the_next_fetch(void)
{
	fetch_from_blocks(2);
	touch(BASE + PAGE, SLAT_WRITE);
	assert_ok(SHARED(slat_recover(me->worker, 1, NULL, 0, NULL)));
	expect_leaves(BASE, 2 * HUGE, 1, SLAT_RW);
	expect_counts(0, 2, 0);
	assert_true(leaf_at(BASE).state.dirty);
	assert_int_equal(touch(BASE, SLAT_READ) + touch(BASE + 2 * HUGE - PAGE, SLAT_WRITE), 0);

	assert_int_equal(touch(BASE, SLAT_EXECUTE), 1);
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
	assert_int_equal(marked_tables(), 1);
}

static void recovery_leaves_tables_alone_that_no_fetch_made(void)
{
	fetch_from_blocks(1);
	map_small(BASE + HUGE, HUGE, SLAT_RWX);
	assert_recovery(recover(1, SLAT_MERGE_FILL, 0), .merged = 1);
	expect_leaves(BASE + HUGE, HUGE, 0, SLAT_RWX);

	machine_restart((struct machine_options){ 0 });
	machine.policy.max_level = 1;
	touch(BASE, SLAT_EXECUTE);
	assert_recovery(recover(1, SLAT_MERGE_FILL, 0), .merged = 0);
}

static void recovery_flushes_once_for_a_batch(void)
{
	const uint64_t tables = BATCH_TABLES + 2;

	fetch_from_blocks(tables);
	assert_recovery(recover(1, SLAT_MERGE_IF_FULL, 0), .merged = tables);
	assert_int_equal(machine.count.flushes, breaks_before_make() ? tables : 2);
	expect_counts(0, (int64_t)tables, 0);
}

static void recovery_offers_to_yield_after_each_table(void)
{
	fetch_from_blocks(6);
	machine.wants_yield = always;
	assert_recovery(recover(3, SLAT_MERGE_IF_FULL, SLAT_NO_YIELD), .merged = 2);
	assert_int_equal(machine.count.yield_offers, 0);
	assert_recovery(recover(1, SLAT_MERGE_LATER, 0), .postponed = 4);
	assert_int_equal(machine.count.yields, 3);

	machine.count = (struct machine_counters){ 0 };
	assert_recovery(recover(1, SLAT_MERGE_IF_FULL, 0), .merged = 4);
	assert_int_equal(machine.count.yields, 3);
	assert_true(machine.count.most_reads_between_offers <= entries_at(0) + 3 * arch->levels);
}

static void recovery_brings_a_giant_leaf_back_after_its_children(void)
{
	enable_nx_rule(2);
	touch(BASE, SLAT_READ);
	touch(BASE, SLAT_EXECUTE);
	touch(BASE + GIANT - PAGE, SLAT_EXECUTE);
	assert_int_equal(marked_tables(), 3);
	assert_recovery(recover(1, SLAT_MERGE_IF_FULL, 0), .merged = 3);
	expect_leaves(BASE, GIANT, 2, SLAT_RW);
	expect_counts(0, 0, 1);
	assert_int_equal(touch(BASE + HUGE, SLAT_WRITE), 0);
}

static enum slat_merge_verdict giants_only(void *caller, struct slat_gpa start, unsigned int level)
{
	(void)caller;
	assert_int_equal(start.value, BASE);
	return level == 2 ? SLAT_MERGE_FILL_OR_DROP : SLAT_MERGE_LATER;
}

static void recovery_of_a_giant_waits_for_a_marked_child_and_gives_up_on_another(void)
{
	struct slat_recovery done;

	enable_nx_rule(2);
	touch(BASE, SLAT_EXECUTE);
	assert_ok(SHARED(slat_recover(me->worker, 1, giants_only, PLAINLY, &done)));
	assert_recovery(done, .postponed = 2);

	split(BASE + HUGE, HUGE, 0);
	assert_recovery(recover(1, SLAT_MERGE_FILL_OR_DROP, PLAINLY), .merged = 1, .unmarked = 1);
	expect_leaves(BASE + HUGE, HUGE, 0, SLAT_RWX);
	assert_int_equal(marked_tables(), 0);
}

static void recovery_sends_a_postponed_table_to_the_back(void)
{
	fetch_from_blocks(2);
	assert_recovery(recover(2, SLAT_MERGE_LATER, 0), .postponed = 1);
	assert_int_equal(machine.count.writes + machine.count.flushes, 0);
	assert_recovery(recover(2, SLAT_MERGE_IF_FULL, 0), .merged = 1);
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
	assert_recovery(recover(2, SLAT_MERGE_IF_FULL, 0), .merged = 1);
}

static void recovery_unmarks_what_it_cannot_merge_and_a_fault_may_then_replace_it(void)
{
	fetch_from_blocks(3);
	unmap(BASE + PAGE, PAGE);
	unmap(BASE + HUGE + PAGE, PAGE);
	set_permissions(BASE + 2 * HUGE, PAGE, SLAT_READ);
	assert_recovery(recover(3, SLAT_MERGE_KEEP, 0), .unmarked = 1);
	assert_recovery(recover(2, SLAT_MERGE_IF_FULL, 0), .unmarked = 1);
	assert_recovery(recover(1, SLAT_MERGE_FILL, 0), .unmarked = 1);
	assert_int_equal(marked_tables(), 0);
	expect_leaves(BASE, PAGE, 0, SLAT_RWX);
	touch(BASE + PAGE, SLAT_READ);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
}

static void recovery_fills_holes_or_drops_as_the_judge_says(void)
{
	fetch_from_blocks(2);
	unmap(BASE, PAGE);
	set_permissions(BASE + HUGE, PAGE, SLAT_READ);
	assert_recovery(recover(1, SLAT_MERGE_FILL_OR_DROP, 0), .merged = 1, .dropped = 1);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
	expect_unmapped(BASE + HUGE, HUGE);
}

static void recovery_by_dropping_reports_and_leaves_the_huge_page_to_a_fault(void)
{
	fetch_from_blocks(3);
	touch(BASE + PAGE, SLAT_WRITE);
	assert_recovery(recover(3, SLAT_MERGE_IF_FULL, SLAT_RECOVER_BY_DROPPING), .dropped = 1);
	assert_true(reported_dirty(BASE + PAGE));
	expect_unmapped(BASE, HUGE);
	assert_int_equal(touch(BASE, SLAT_READ), 1);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);

	assert_recovery(recover(2, SLAT_MERGE_LATER, SLAT_RECOVER_BY_DROPPING), .postponed = 1);
	assert_recovery(recover(1, SLAT_MERGE_KEEP, SLAT_RECOVER_BY_DROPPING), .unmarked = 2);
	expect_leaves(BASE + HUGE, 2 * HUGE, 0, SLAT_RWX);
}

static void recovery_needs_no_grace_periods_in_exclusive_mode(void)
{
	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES,
						  .exclusive_only = true });
	machine.policy.max_level = 2;
	for (uint64_t block = 0; block < 2; block++)
		touch(BASE + block * HUGE, SLAT_EXECUTE);
	machine.wants_yield = always;
	assert_recovery(recover(1, SLAT_MERGE_IF_FULL, 0), .merged = 2U + has_giant_leaves());
}

static void recovery_refuses_bad_arguments_and_a_retired_tree(void)
{
	const unsigned int known =
		SLAT_NO_YIELD | SLAT_DEFER_FLUSH | PLAINLY | SLAT_RECOVER_BY_DROPPING;

	fetch_from_blocks(1);
	assert_result(SHARED(slat_recover(me->worker, 0, NULL, 0, NULL)), SLAT_BAD_RATIO);
	for (unsigned int flag = 1; flag; flag <<= 1)
		if (!(flag & known))
			assert_result(SHARED(slat_recover(me->worker, 1, NULL, flag, NULL)),
				      SLAT_BAD_FLAGS);
	machine_retire();
	assert_result(SHARED(slat_recover(me->worker, 1, NULL, 0, NULL)), SLAT_RETIRED);
	assert_int_equal(machine.count.writes, 0);
	assert_ok(SHARED(slat_teardown(me->worker, 0)));
	assert_int_equal(marked_tables(), 0);
}

const struct test recovery_tests[] = {
	TEST(recovery_takes_the_oldest_share_rounded_up),
	TEST(recovery_in_place_costs_no_fault_until_the_next_fetch),
	TEST(recovery_leaves_tables_alone_that_no_fetch_made),
	TEST(recovery_flushes_once_for_a_batch),
	TEST(recovery_offers_to_yield_after_each_table),
	TEST_IF(recovery_brings_a_giant_leaf_back_after_its_children, has_giant_leaves),
	TEST_IF(recovery_of_a_giant_waits_for_a_marked_child_and_gives_up_on_another,
		has_giant_leaves),
	TEST(recovery_sends_a_postponed_table_to_the_back),
	TEST(recovery_unmarks_what_it_cannot_merge_and_a_fault_may_then_replace_it),
	TEST(recovery_fills_holes_or_drops_as_the_judge_says),
	TEST(recovery_by_dropping_reports_and_leaves_the_huge_page_to_a_fault),
	TEST(recovery_needs_no_grace_periods_in_exclusive_mode),
	TEST(recovery_refuses_bad_arguments_and_a_retired_tree),
	END_OF_TESTS,
};
