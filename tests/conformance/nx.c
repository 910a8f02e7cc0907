/* SPDX-License-Identifier: MIT */
/* The NX huge page rule. The model refuses an executable huge leaf wherever one is written. */
#include "suite.h"

/* What one fault maps, less the huge page at its start. */
#define REST_BYTES (span(arch->max_leaf_level) - HUGE)

static void huge_leaves_are_granted_execute_but_not_allowed_it(void)
{
	enable_nx_rule(2);
	map(BASE, GIANT + HUGE + PAGE, SLAT_RX);
	set_permissions(BASE, 2 * GIANT, SLAT_RWX);
	expect_leaves(BASE, GIANT, 2, SLAT_RW);
	expect_leaves(BASE + GIANT, HUGE, 1, SLAT_RW);
	expect_leaves(BASE + GIANT + HUGE, PAGE, 0, SLAT_RWX);
	assert_int_equal(leaf_at(BASE).state.granted, SLAT_RWX);
	assert_result(fast_fault(BASE, SLAT_EXECUTE, 2), SLAT_DENIED);
}

static void one_fetch_makes_a_whole_huge_page_executable(void)
{
	enable_nx_rule(2);
	assert_int_equal(touch(BASE, SLAT_READ), 1);
	assert_int_equal(touch(BASE + HUGE + PAGE, SLAT_EXECUTE), 1);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
	expect_leaves(BASE + HUGE, HUGE, 0, SLAT_RWX);
	expect_counts(leaves_per_table(0), has_giant_leaves() ? leaves_per_table(1) - 1 : 1, 0);
}

static void fetch_from_an_unmapped_block_maps_it_as_a_split_would(void)
{
	enable_nx_rule(2);
	assert_int_equal(touch(BASE + PAGE, SLAT_EXECUTE), 1);
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
	if (REST_BYTES)
		expect_leaves(BASE + HUGE, REST_BYTES, 1, SLAT_RW);
	expect_counts(leaves_per_table(0), (int64_t)(REST_BYTES / HUGE), 0);
}

static void table_made_for_a_fetch_keeps_its_range_small(void)
{
	enable_nx_rule(2);
	assert_int_equal(touch(BASE, SLAT_EXECUTE), 1);
	/* The fetch filled both tables, and only a hole brings a fault that could replace them. */
	unmap(BASE + PAGE, PAGE);
	assert_int_equal(touch(BASE + PAGE, SLAT_WRITE), 1);
	unmap(BASE + HUGE, HUGE);
	assert_int_equal(touch(BASE + HUGE, SLAT_READ), 1);
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
	expect_leaves(BASE + HUGE, REST_BYTES ? REST_BYTES : HUGE, 1, SLAT_RW);
}

static void other_tables_give_way_to_a_huge_leaf(void)
{
	enable_nx_rule(0);
	touch(BASE, SLAT_READ);
	machine.policy.max_level = 1;
	touch(BASE + PAGE, SLAT_READ);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
}

static void merged_leaf_is_not_executable(void)
{
	enable_nx_rule(1);
	map_small(BASE, HUGE, SLAT_RWX);
	assert_int_equal(touch(BASE, SLAT_EXECUTE), 0);
	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
	assert_int_equal(touch(BASE, SLAT_EXECUTE), 1);
}

static void split_gives_no_execute_that_was_not_granted(void)
{
	enable_nx_rule(1);
	map_small(BASE, HUGE, SLAT_RW);
	expect_leaves(BASE, HUGE, 0, SLAT_RW);
}

const struct test nx_tests[] = {
	TEST(huge_leaves_are_granted_execute_but_not_allowed_it),
	TEST(one_fetch_makes_a_whole_huge_page_executable),
	TEST(fetch_from_an_unmapped_block_maps_it_as_a_split_would),
	TEST(table_made_for_a_fetch_keeps_its_range_small),
	TEST(other_tables_give_way_to_a_huge_leaf),
	TEST(merged_leaf_is_not_executable),
	TEST(split_gives_no_execute_that_was_not_granted),
	END_OF_TESTS,
};
