/* SPDX-License-Identifier: MIT */
/* slat_fast_fault() */
#include "suite.h"

static void fast_fault_restores_write_up_to_the_level_given(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		uint64_t gpa = BASE + span(level);

		map(gpa, span(level), SLAT_RW);
		write_protect(gpa, span(level));
		machine.count.flushes = 0;
		if (level)
			assert_result(fast_fault(gpa, SLAT_WRITE, level - 1), SLAT_DENIED);
		expect_leaves(gpa, span(level), level, SLAT_READ);
		assert_ok(fast_fault(gpa + 1, SLAT_WRITE, level));
		expect_leaves(gpa, span(level), level, SLAT_RW);
		assert_result(fast_fault(gpa, SLAT_WRITE, level), SLAT_SPURIOUS);
		assert_int_equal(machine.count.flushes, 0);
	}
}

static void fast_fault_grants_nothing_new(void)
{
	assert_result(fast_fault(BASE, SLAT_READ, 0), SLAT_NOT_MAPPED);
	map(BASE, PAGE, SLAT_READ);
	assert_result(fast_fault(BASE + PAGE, SLAT_READ, 0), SLAT_NOT_MAPPED);
	assert_result(fast_fault(BASE, SLAT_READ, 0), SLAT_SPURIOUS);
	assert_result(fast_fault(BASE, SLAT_WRITE, 0), SLAT_DENIED);
	assert_result(fast_fault(BASE, SLAT_EXECUTE, 0), SLAT_DENIED);
	expect_leaves(BASE, PAGE, 0, SLAT_READ);
}

static bool ages_by_hiding(void)
{
	return !arch->accessed_bit && !arch->faulting_bit;
}

static void hidden_leaf_gets_write_back_only_on_a_write(void)
{
	map(BASE, PAGE, SLAT_RWX);
	age(BASE, PAGE, SLAT_AGE_FLUSH);
	expect_leaves(BASE, PAGE, 0, 0);
	assert_ok(fast_fault(BASE, SLAT_READ, 0));
	expect_leaves(BASE, PAGE, 0, SLAT_RX);

	age(BASE, PAGE, SLAT_AGE_FLUSH);
	assert_ok(fast_fault(BASE, SLAT_WRITE, 0));
	expect_leaves(BASE, PAGE, 0, SLAT_RWX);
}

const struct test fast_fault_tests[] = {
	TEST(fast_fault_restores_write_up_to_the_level_given),
	TEST(fast_fault_grants_nothing_new),
	TEST_IF(hidden_leaf_gets_write_back_only_on_a_write, ages_by_hiding),
	END_OF_TESTS,
};
