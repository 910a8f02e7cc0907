/* SPDX-License-Identifier: MIT */
/* NX recovery runs beside faults and other passes, and its list must stay true throughout. */
#include "suite.h"

#define PLAINLY SLAT_RECOVER_NO_BACKOFF

static unsigned int host_level;
static unsigned int flags;
static struct slat_recovery totals;

/* A step at each of 512 entries, in two tables and on two threads, would take too long. */
static void prepare_to_race(void)
{
	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES,
						  .few_steps = is_built_in() });
}

static void start_empty(void)
{
	machine.policy.max_level = host_level;
	totals = (struct slat_recovery){ 0 };
	/* Only the last-level tables, and with giant pages their parents, are left to link. */
	map(BASE + GIANT, PAGE, SLAT_READ);
}

static void start_huge(void)
{
	start_empty();
	touch(BASE, SLAT_WRITE);
}

static void fetch(void)
{
	touch(BASE, SLAT_EXECUTE);
}

static void start_split(void)
{
	start_huge();
	fetch();
}

static void recover_all(void)
{
	const struct slat_recovery done = recover(1, SLAT_MERGE_FILL, PLAINLY | flags);

	totals.merged += done.merged;
	totals.dropped += done.dropped;
	totals.unmarked += done.unmarked;
}

/* No table has lost its mark on the way, so enough passes bring the host's page back whole. */
static void host_page_comes_back(void)
{
	expect_checker_passes();
	recover_all();
	recover_all();
	assert_int_equal(marked_tables(), 0);
	touch(BASE, SLAT_READ);
	expect_leaves(BASE, span(host_level), host_level, SLAT_RW);
}

/* Real giant pages are slow to split and to merge. */
static unsigned int largest_host_level(void)
{
	return exhaustive || !is_built_in() ? 2 : 1;
}

static void for_each_host_page(struct race race)
{
	prepare_to_race();
	for (host_level = 1; host_level <= largest_host_level(); host_level++)
		explore_sparingly(race);
}

static void remove_the_table(void)
{
	unmap(BASE, GIANT);
	recover_all();
}

static void merge_the_table(void)
{
	merge(BASE, span(host_level), SLAT_MERGE_FILL_OR_DROP);
	recover_all();
}

/* One fault, which the guest does not repeat. */
static void fault_for_a_fetch(void)
{
	assert_in_range(handle_fault(fault_for(BASE, SLAT_EXECUTE, host_level)), SLAT_OK,
			SLAT_SPURIOUS);
}

static void recovery_lists_no_table_that_was_removed_before_its_fault_listed_it(void)
{
	flags = 0;
	for_each_host_page((struct race){ start_huge, fault_for_a_fetch, merge_the_table,
					  host_page_comes_back });
	for_each_host_page((struct race){ start_huge, fault_for_a_fetch, remove_the_table,
					  host_page_comes_back });
}

static void recovery_keeps_the_mark_of_a_table_that_its_fault_has_yet_to_fill(void)
{
	flags = 0;
	prepare_to_race();
	for (host_level = 1; host_level <= largest_host_level(); host_level++)
		explore((struct race){ start_empty, fetch, recover_all, host_page_comes_back });
}

static void fetch_here_and_next_door(void)
{
	touch(BASE + HUGE, SLAT_EXECUTE);
	fetch();
}

static void recovery_loses_no_mark_to_a_fetch(void)
{
	for (flags = 0; flags <= SLAT_RECOVER_BY_DROPPING; flags += SLAT_RECOVER_BY_DROPPING)
		for_each_host_page((struct race){ start_split, recover_all,
						  fetch_here_and_next_door, host_page_comes_back });
}

static void each_table_was_recovered_once(void)
{
	host_page_comes_back();
	assert_int_equal(totals.merged + totals.dropped, host_level);
	assert_int_equal(totals.unmarked, 0);
}

static void recovery_on_two_threads_takes_each_table_once(void)
{
	for (flags = 0; flags <= SLAT_RECOVER_BY_DROPPING; flags += SLAT_RECOVER_BY_DROPPING)
		for_each_host_page((struct race){ start_split, recover_all, recover_all,
						  each_table_was_recovered_once });
}

static void put_the_parent_first(void)
{
	start_split();
	recover(2, SLAT_MERGE_LATER, PLAINLY);
}

static void recover_one_table(void)
{
	recover(~0U, SLAT_MERGE_FILL, PLAINLY);
}

static void recovery_keeps_the_mark_of_a_table_whose_child_another_thread_recovers(void)
{
	flags = 0;
	host_level = 2;
	prepare_to_race();
	explore_sparingly((struct race){ put_the_parent_first, recover_one_table, recover_one_table,
					 host_page_comes_back });
}

static void start_with_a_hole(void)
{
	start_split();
	unmap(BASE + PAGE, PAGE);
	clear_dirty(BASE, HUGE);
	forget_reports();
}

static void write_the_hole_and_a_leaf(void)
{
	touch(BASE + 2 * PAGE, SLAT_WRITE);
	touch(BASE + PAGE, SLAT_WRITE);
}

static void both_writes_are_reported(void)
{
	host_page_comes_back();
	clear_dirty(BASE, HUGE);
	expect_every_write_reported();
}

static void recovery_loses_no_write_and_no_late_leaf(void)
{
	for (flags = 0; flags <= SLAT_RECOVER_BY_DROPPING; flags += SLAT_RECOVER_BY_DROPPING)
		for_each_host_page((struct race){ start_with_a_hole, recover_all,
						  write_the_hole_and_a_leaf,
						  both_writes_are_reported });
}

static void start_with_two_splits(void)
{
	start_split();
	touch(BASE + HUGE, SLAT_EXECUTE);
}

static void recover_until_retired(void)
{
	const enum slat_result result = SHARED(slat_recover(me->worker, 1, NULL, 0, NULL));

	assert_result(result, machine.retired ? SLAT_RETIRED : SLAT_OK);
}

static void retire_and_tear_down(void)
{
	machine_retire();
	tear_down();
}

static void nothing_is_left(void)
{
	expect_counts(0, 0, 0);
	assert_int_equal(marked_tables(), 0);
}

static void recovery_stops_when_its_tree_is_retired_during_a_yield(void)
{
	prepare_to_race();
	host_level = 1;
	explore((struct race){ start_with_two_splits, recover_until_retired, retire_and_tear_down,
			       nothing_is_left });
}

const struct test recovery_hazards[] = {
	TEST(recovery_lists_no_table_that_was_removed_before_its_fault_listed_it),
	TEST(recovery_keeps_the_mark_of_a_table_that_its_fault_has_yet_to_fill),
	TEST(recovery_loses_no_mark_to_a_fetch),
	TEST(recovery_on_two_threads_takes_each_table_once),
	TEST(recovery_loses_no_write_and_no_late_leaf),
	TEST(recovery_stops_when_its_tree_is_retired_during_a_yield),
	TEST_IF(recovery_keeps_the_mark_of_a_table_whose_child_another_thread_recovers,
		has_giant_leaves),
	END_OF_TESTS,
};
