/* SPDX-License-Identifier: MIT */
/* slat_split() */
#include "suite.h"

static void split_stops_at_the_level_given(void)
{
	map(BASE, 2 * GIANT, SLAT_RW);
	split(BASE, 2 * GIANT, 2);
	expect_counts(0, 0, 2);
	split(BASE, GIANT, 1);
	expect_counts(0, leaves_per_table(1), 1);
	expect_leaves(BASE, GIANT, 1, SLAT_RW);
}

static void split_touches_only_leaves_that_overlap_the_range(void)
{
	map(BASE, 3 * GIANT, SLAT_RW);
	split(BASE + GIANT - PAGE, 2 * PAGE, 0);
	expect_leaves(BASE, GIANT - HUGE, 1, SLAT_RW);
	expect_leaves(BASE + GIANT - HUGE, 2 * HUGE, 0, SLAT_RW);
	expect_leaves(BASE + GIANT + HUGE, GIANT - HUGE, 1, SLAT_RW);
	expect_leaves(BASE + 2 * GIANT, GIANT, 2, SLAT_RW);
}

static void split_flushes_only_where_the_format_demands_it(void)
{
	map(BASE, HUGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	split(BASE, HUGE, 0);
	assert_int_equal(machine.count.flushes, arch->break_before_make);
	assert_int_equal(touch(BASE + PAGE, SLAT_WRITE), 0);
}

static void split_takes_no_table_for_holes_or_base_pages(void)
{
	struct slat_range range = SLAT_RANGE(0, GUEST_BYTES);

	map(BASE, PAGE, SLAT_RW);
	slat_cache_trim(me->cache, 0);
	assert_ok(SHARED(slat_split(me->worker, &range, 0, 0)));
	assert_int_equal(range.bytes, 0);
	expect_counts(1, 0, 0);
}

const struct test split_tests[] = {
	TEST_IF(split_stops_at_the_level_given, has_giant_leaves),
	TEST(split_touches_only_leaves_that_overlap_the_range),
	TEST(split_flushes_only_where_the_format_demands_it),
	TEST(split_takes_no_table_for_holes_or_base_pages),
	END_OF_TESTS,
};
