/* SPDX-License-Identifier: MIT */
/* slat_age() */
#include "suite.h"

static void leaf_of_each_level_is_young_until_aged_and_again_when_used(void)
{
	assert_false(age(0, GUEST_BYTES, 0));
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		uint64_t gpa = BASE + span(level), last = gpa + span(level) - PAGE;

		map(gpa, span(level), SLAT_RWX);
		assert_true(age(last, PAGE, SLAT_AGE_TEST_ONLY));
		assert_true(age(last, PAGE, SLAT_AGE_FLUSH));
		assert_false(age(gpa, span(level), SLAT_AGE_TEST_ONLY));
		assert_int_equal(touch(gpa, SLAT_EXECUTE), !arch->accessed_bit);
		assert_true(age(last, PAGE, SLAT_AGE_FLUSH));
		touch(gpa, SLAT_READ);
		assert_true(age(last, PAGE, SLAT_AGE_TEST_ONLY));
	}
	expect_counts(1, 1, has_giant_leaves());
}

static void aging_flushes_only_when_asked(void)
{
	touch(BASE, SLAT_READ);
	assert_true(age(BASE, PAGE, 0));
	assert_int_equal(machine.count.flushes, 0);
	assert_int_equal(touch(BASE, SLAT_READ), 0);
	assert_false(age(BASE, PAGE, 0));
}

static void aging_keeps_dirty_state_and_spares_its_neighbours(void)
{
	map(BASE, 3 * PAGE, SLAT_RW);
	touch(BASE + PAGE, SLAT_WRITE);
	assert_true(age(BASE + PAGE, PAGE, SLAT_AGE_FLUSH));
	for (unsigned int page = 0; page < 3; page++)
		assert_int_equal(leaf_at(BASE + page * PAGE).state.accessed, page != 1);
	assert_int_equal(leaf_at(BASE + PAGE).state.granted, SLAT_RW);
	clear_dirty(BASE + PAGE, PAGE);
	assert_true(reported_dirty(BASE + PAGE));
}

/* A worker remembers the table of the last page that it aged. */
static void aging_one_page_after_another_follows_changes_to_their_table(void)
{
	map(BASE, 2 * PAGE, SLAT_RWX);
	assert_true(age(BASE, PAGE, 0));
	merge(BASE, HUGE, SLAT_MERGE_FILL);
	assert_true(age(BASE, PAGE, 0));
	assert_false(leaf_at(BASE + PAGE).state.accessed);
	unmap(BASE, GIANT);
	assert_false(age(BASE, PAGE, 0));
	map(BASE, PAGE, SLAT_RWX);
	assert_true(age(BASE, PAGE, 0));
	assert_false(age(BASE + PAGE, PAGE, 0));
}

const struct test age_tests[] = {
	TEST(leaf_of_each_level_is_young_until_aged_and_again_when_used),
	TEST(aging_flushes_only_when_asked),
	TEST(aging_keeps_dirty_state_and_spares_its_neighbours),
	TEST(aging_one_page_after_another_follows_changes_to_their_table),
	END_OF_TESTS,
};
