/* SPDX-License-Identifier: MIT */
/* Write-protection and dirty-bit clearing, by range and by mask. */
#include "suite.h"

/* The 64 pages from here straddle a table's end on every format. */
#define MASK_START (BASE + HUGE - 5 * PAGE)

static const uint64_t masks[] = { 1, BIT(63), UINT64_MAX, 0x8421000ff0000a31 };

static void write_protect_takes_leaves_from_the_level_given(void)
{
	for (unsigned int min_level = 0; min_level <= arch->max_leaf_level; min_level++) {
		struct slat_range range = SLAT_RANGE(BASE + GIANT - PAGE, HUGE + 2 * PAGE);

		map(BASE, GIANT + HUGE + 2 * PAGE, SLAT_RWX);
		touch(BASE, SLAT_WRITE);
		touch(BASE + GIANT, SLAT_WRITE);
		touch(BASE + GIANT + HUGE, SLAT_WRITE);
		forget_reports();
		assert_ok(SHARED(slat_write_protect(me->worker, range, min_level, 0)));

		expect_leaves(BASE, GIANT, 2, SLAT_RX);
		expect_leaves(BASE + GIANT, HUGE, 1, min_level <= 1 ? SLAT_RX : SLAT_RWX);
		expect_leaves(BASE + GIANT + HUGE, PAGE, 0, min_level == 0 ? SLAT_RX : SLAT_RWX);
		expect_leaves(BASE + GIANT + HUGE + PAGE, PAGE, 0, SLAT_RWX);
		assert_true(leaf_at(BASE).state.dirty && leaf_at(BASE + GIANT + HUGE).state.dirty);
		assert_int_equal(leaf_at(BASE).state.granted, SLAT_RWX);
	}
}

static void clear_dirty_reports_each_write_once(void)
{
	map_small(BASE, HUGE, SLAT_RW);
	map(BASE + HUGE, 2 * HUGE, SLAT_RW);
	clear_dirty(BASE, GIANT);

	for (unsigned int round = 0; round < 3; round++) {
		forget_reports();
		assert_int_equal(touch(BASE + round * PAGE, SLAT_WRITE), !arch->dirty_bit);
		touch(BASE + HUGE - PAGE, SLAT_WRITE);
		touch(BASE + 3 * HUGE - PAGE, SLAT_WRITE);
		touch(BASE + HUGE, SLAT_READ);
		clear_dirty(BASE, 2 * HUGE + PAGE);
		assert_true(reported_dirty(BASE + round * PAGE) &&
			    reported_dirty(BASE + HUGE - PAGE));
		assert_true(reported_dirty(BASE + 2 * HUGE));
		assert_int_equal(reported_dirty_bytes(), 2 * PAGE + HUGE);
	}
}

static void clear_dirty_spares_its_neighbours(void)
{
	map(BASE, 3 * PAGE, SLAT_RW);
	for (unsigned int page = 0; page < 3; page++)
		touch(BASE + page * PAGE, SLAT_WRITE);
	clear_dirty(BASE + PAGE, PAGE);
	for (unsigned int page = 0; page < 3; page++) {
		assert_int_equal(leaf_at(BASE + page * PAGE).state.dirty, page != 1);
		assert_int_equal(reported_dirty(BASE + page * PAGE), page == 1);
	}
}

/* With a page to spare on each side. */
static void dirty_the_masks_pages(void)
{
	map_small(MASK_START - PAGE, 66 * PAGE, SLAT_RW);
	for (unsigned int page = 0; page < 66; page++)
		touch(MASK_START - PAGE + page * PAGE, SLAT_WRITE);
	forget_reports();
}

static bool is_in_mask(uint64_t mask, uint64_t gpa)
{
	uint64_t page = (gpa - MASK_START) / PAGE;

	return page < 64 && (mask & BIT(page));
}

static void write_protect_mask_takes_exactly_its_pages(void)
{
	for (size_t i = 0; i < COUNT_OF(masks); i++) {
		dirty_the_masks_pages();
		assert_ok(SHARED(
			slat_write_protect_mask(me->worker, SLAT_GPA(MASK_START), masks[i], 0)));
		for (uint64_t gpa = MASK_START - PAGE; gpa <= MASK_START + 64 * PAGE; gpa += PAGE) {
			assert_int_equal(guest_can(gpa, SLAT_WRITE), !is_in_mask(masks[i], gpa));
			assert_true(leaf_at(gpa).state.dirty);
		}
	}
}

static void clear_dirty_mask_takes_exactly_its_pages(void)
{
	for (size_t i = 0; i < COUNT_OF(masks); i++) {
		dirty_the_masks_pages();
		assert_ok(SHARED(
			slat_clear_dirty_mask(me->worker, SLAT_GPA(MASK_START), masks[i], 0)));
		for (uint64_t gpa = MASK_START - PAGE; gpa <= MASK_START + 64 * PAGE; gpa += PAGE) {
			assert_int_equal(reported_dirty(gpa), is_in_mask(masks[i], gpa));
			assert_int_equal(leaf_at(gpa).state.dirty, !is_in_mask(masks[i], gpa));
		}
	}
}

static void masks_pass_over_huge_leaves_and_holes_without_yielding(void)
{
	const uint64_t small = BASE + 2 * HUGE;

	map(BASE + HUGE, HUGE + PAGE, SLAT_RW);
	touch(BASE + HUGE, SLAT_WRITE);
	touch(small, SLAT_WRITE);
	machine.wants_yield = always;
	enter(MODE_SHARED);
	for (uint64_t start = MASK_START; start < small; start += HUGE) {
		assert_ok(slat_write_protect_mask(me->worker, SLAT_GPA(start), UINT64_MAX, 0));
		assert_ok(slat_clear_dirty_mask(me->worker, SLAT_GPA(start), UINT64_MAX, 0));
	}
	leave();
	assert_int_equal(machine.count.yields, 0);
	assert_int_equal(reported_dirty_bytes(), PAGE);
	expect_leaves(BASE + HUGE, HUGE, 1, SLAT_RW);
	expect_leaves(small, PAGE, 0, SLAT_READ);
	expect_counts(1, 1, 0);
}

static void mask_may_end_at_the_top_of_guest_memory(void)
{
	const uint64_t last = GUEST_BYTES - PAGE;

	touch(last, SLAT_WRITE);
	assert_ok(SHARED(slat_write_protect_mask(me->worker, SLAT_GPA(last - PAGE), 2, 0)));
	assert_false(guest_can(last, SLAT_WRITE));
}

const struct test dirty_tests[] = {
	TEST_IF(write_protect_takes_leaves_from_the_level_given, has_giant_leaves),
	TEST(clear_dirty_reports_each_write_once),
	TEST(clear_dirty_spares_its_neighbours),
	TEST(write_protect_mask_takes_exactly_its_pages),
	TEST(clear_dirty_mask_takes_exactly_its_pages),
	TEST(masks_pass_over_huge_leaves_and_holes_without_yielding),
	TEST(mask_may_end_at_the_top_of_guest_memory),
	END_OF_TESTS,
};
