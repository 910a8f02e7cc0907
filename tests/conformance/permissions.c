/* SPDX-License-Identifier: MIT */
/* slat_set_permissions() */
#include "suite.h"

static void permissions_change_exactly_the_range(void)
{
	const uint64_t start = BASE + HUGE - PAGE, end = BASE + 2 * GIANT + PAGE;

	map(BASE, 3 * GIANT, SLAT_RWX);
	touch(start, SLAT_WRITE);
	touch(end - PAGE, SLAT_EXECUTE);
	set_permissions(start, end - start, SLAT_READ);

	expect_leaves(BASE, HUGE - PAGE, 0, SLAT_RWX);
	expect_leaves(start, PAGE, 0, SLAT_READ);
	expect_leaves(BASE + HUGE, GIANT - HUGE, 1, SLAT_READ);
	expect_leaves(BASE + GIANT, GIANT, 2, SLAT_READ);
	expect_leaves(end - PAGE, PAGE, 0, SLAT_READ);
	expect_leaves(end, HUGE - PAGE, 0, SLAT_RWX);
	expect_leaves(end - PAGE + HUGE, GIANT - HUGE, 1, SLAT_RWX);
	assert_result(fast_fault(start, SLAT_WRITE, 0), SLAT_DENIED);
}

static void every_permission_can_become_every_other(void)
{
	const unsigned int permissions[] = { SLAT_READ, SLAT_RW, SLAT_RX, SLAT_RWX };

	for (unsigned int i = 0; i < 16; i++) {
		unsigned int from = permissions[i / 4], to = permissions[i % 4];

		map(BASE, HUGE + PAGE, from);
		guest_can(BASE, SLAT_WRITE);
		guest_can(BASE + HUGE, SLAT_READ);
		set_permissions(BASE, GIANT, to);
		expect_leaves(BASE, HUGE, 1, to);
		expect_leaves(BASE + HUGE, PAGE, 0, to);
		assert_int_equal(leaf_at(BASE).state.granted, to);
		expect_counts(1, 1, 0);
	}
}

static void write_protection_survives_new_permissions(void)
{
	map(BASE, PAGE, SLAT_RW);
	write_protect(BASE, PAGE);
	set_permissions(BASE, PAGE, SLAT_RWX);
	expect_leaves(BASE, PAGE, 0, SLAT_RX);
	assert_int_equal(leaf_at(BASE).state.granted, SLAT_RWX);
}

static void logged_page_that_is_granted_writing_starts_protected(void)
{
	struct slat_range range = SLAT_RANGE(BASE, PAGE);

	map(BASE, PAGE, SLAT_READ);
	assert_ok(EXCLUSIVE(
		slat_set_permissions(me->worker, &range, SLAT_RW, SLAT_PERMISSIONS_LOGGED)));
	expect_leaves(BASE, PAGE, 0, SLAT_READ);
	assert_ok(fast_fault(BASE, SLAT_WRITE, 0));
}

static void aged_leaf_does_not_get_a_withdrawn_permission_back(void)
{
	map(BASE, PAGE, SLAT_RWX);
	touch(BASE, SLAT_WRITE);
	age(BASE, PAGE, 0);
	set_permissions(BASE, PAGE, SLAT_READ);
	assert_false(guest_can(BASE, SLAT_WRITE) || guest_can(BASE, SLAT_EXECUTE));
	touch(BASE, SLAT_READ);
	expect_leaves(BASE, PAGE, 0, SLAT_READ);
}

static void logged_page_stays_protected_when_writing_is_granted_again(void)
{
	struct slat_range range = SLAT_RANGE(BASE, HUGE + PAGE);

	map(BASE, HUGE + PAGE, SLAT_RW);
	write_protect(BASE, HUGE + PAGE);
	set_permissions(BASE, HUGE + PAGE, SLAT_READ);
	assert_ok(EXCLUSIVE(
		slat_set_permissions(me->worker, &range, SLAT_RW, SLAT_PERMISSIONS_LOGGED)));

	expect_leaves(BASE, HUGE, 1, SLAT_READ);
	expect_leaves(BASE + HUGE, PAGE, 0, SLAT_READ);
	assert_int_equal(leaf_at(BASE).state.granted, SLAT_RW);
	assert_ok(fast_fault(BASE + HUGE, SLAT_WRITE, 0));
	assert_true(guest_can(BASE + HUGE, SLAT_WRITE));
}

const struct test permission_tests[] = {
	TEST(permissions_change_exactly_the_range),
	TEST(every_permission_can_become_every_other),
	TEST(write_protection_survives_new_permissions),
	TEST(logged_page_that_is_granted_writing_starts_protected),
	TEST(aged_leaf_does_not_get_a_withdrawn_permission_back),
	TEST(logged_page_stays_protected_when_writing_is_granted_again),
	END_OF_TESTS,
};
