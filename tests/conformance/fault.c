/* SPDX-License-Identifier: MIT */
/* slat_fault() */
#include "suite.h"

static struct slat_fault logged_fault(uint64_t gpa, unsigned int access)
{
	struct slat_fault fault = fault_for(gpa, access, 0);

	fault.flags = SLAT_FAULT_LOGGED;
	return fault;
}

static void fault_maps_the_block_that_the_host_vouches_for(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		uint64_t start = BASE + span(level), last = start + span(level) - 1;
		struct slat_fault fault = fault_for(last, SLAT_WRITE, level);

		fault.permissions = SLAT_RW;
		fault.type = type_or_normal(level);
		assert_ok(handle_fault(fault));
		expect_leaves(start, span(level), level, SLAT_RW);
		assert_int_equal(leaf_at(start).state.type, fault.type);
		assert_true(leaf_at(start).state.accessed);
		assert_result(handle_fault(fault), SLAT_SPURIOUS);
	}
	expect_counts(1, 1, has_giant_leaves());
	assert_int_equal(machine.count.flushes, 0);
}

static void fault_needs_one_table_less_than_there_are_levels(void)
{
	struct slat_fault fault = fault_for(BASE, SLAT_READ, 0);

	for (unsigned int tables = 0; tables < arch->levels; tables++) {
		machine_restart(machine.options);
		fill_cache(tables);
		assert_result(SHARED(slat_fault(me->worker, &fault)),
			      tables == arch->levels - 1 ? SLAT_OK : SLAT_NO_TABLES);
		expect_counts(tables == arch->levels - 1, 0, 0);
	}
}

static void fault_is_denied_what_was_not_granted(void)
{
	struct slat_fault fault = fault_for(BASE, SLAT_WRITE, 0);

	fault.permissions = SLAT_RX;
	assert_result(handle_fault(fault), SLAT_DENIED);
	fault.access = SLAT_EXECUTE;
	fault.permissions = SLAT_RW;
	assert_result(handle_fault(fault), SLAT_DENIED);
	expect_counts(0, 0, 0);
}

static void fault_leaves_another_pages_leaf_alone(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		struct slat_fault moved = fault_for(BASE, SLAT_WRITE, level), retyped = moved;

		map(BASE, span(level), SLAT_READ);
		moved.hpa.value += GIANT;
		retyped.type = SLAT_MEMORY_DEVICE;
		assert_result(handle_fault(moved), SLAT_OCCUPIED);
		assert_result(handle_fault(retyped),
			      has_memory_types() ? SLAT_OCCUPIED : SLAT_BAD_MEMORY_TYPE);
		moved.max_level = 0;
		assert_result(handle_fault(moved), SLAT_OCCUPIED);
		expect_leaves(BASE, span(level), level, SLAT_READ);
	}
}

static void fault_adds_permissions_and_takes_none(void)
{
	struct slat_fault fault = fault_for(BASE, SLAT_WRITE, 0);

	map(BASE, PAGE, SLAT_RX);
	fault.permissions = SLAT_RW;
	assert_ok(handle_fault(fault));
	expect_leaves(BASE, PAGE, 0, SLAT_RWX);
	assert_int_equal(machine.count.flushes, 0);
}

static void only_a_write_makes_a_logged_page_writable(void)
{
	assert_ok(handle_fault(logged_fault(BASE, SLAT_READ)));
	expect_leaves(BASE, PAGE, 0, SLAT_RX);
	assert_false(leaf_at(BASE).state.dirty);
	assert_int_equal(leaf_at(BASE).state.granted, SLAT_RWX);
	assert_ok(handle_fault(logged_fault(BASE, SLAT_WRITE)));
	expect_leaves(BASE, PAGE, 0, SLAT_RWX);
}

static void logged_fault_maps_the_rest_of_its_block_protected_and_clean(void)
{
	struct slat_fault fault = logged_fault(BASE + PAGE, SLAT_WRITE);

	map(BASE, PAGE, SLAT_READ);
	fault.max_level = 1;
	assert_ok(handle_fault(fault));
	expect_counts(leaves_per_table(0), 0, 0);
	expect_leaves(BASE, PAGE, 0, SLAT_READ);
	expect_leaves(BASE + PAGE, PAGE, 0, SLAT_RWX);
	expect_leaves(BASE + 2 * PAGE, HUGE - 2 * PAGE, 0, SLAT_RX);
	clear_dirty(BASE, HUGE);
	assert_int_equal(reported_dirty_bytes(), PAGE);
}

static void fault_splits_a_huge_leaf_and_keeps_the_rest_mapped(void)
{
	map(BASE, GIANT, SLAT_RWX);
	write_protect(BASE, GIANT);
	assert_ok(handle_fault(logged_fault(BASE + HUGE + PAGE, SLAT_WRITE)));

	expect_counts(leaves_per_table(0), leaves_per_table(1) - 1, 0);
	expect_leaves(BASE, HUGE, 1, SLAT_RX);
	expect_leaves(BASE + HUGE, PAGE, 0, SLAT_RX);
	expect_leaves(BASE + HUGE + PAGE, PAGE, 0, SLAT_RWX);
	expect_leaves(BASE + HUGE + 2 * PAGE, HUGE - 2 * PAGE, 0, SLAT_RX);
	expect_leaves(BASE + 2 * HUGE, GIANT - 2 * HUGE, 1, SLAT_RX);
}

static void fault_does_not_split_a_leaf_that_allows_the_access(void)
{
	map(BASE, HUGE, SLAT_RWX);
	assert_result(handle_fault(fault_for(BASE + PAGE, SLAT_READ, 0)), SLAT_SPURIOUS);
	expect_counts(0, 1, 0);
}

static void huge_fault_replaces_the_tables_in_its_way(void)
{
	for (unsigned int level = 1; level <= arch->max_leaf_level; level++) {
		machine_restart(machine.options);
		touch(BASE, SLAT_WRITE);
		assert_ok(handle_fault(fault_for(BASE + span(level) - PAGE, SLAT_READ, level)));
		expect_leaves(BASE, span(level), level, SLAT_RWX);
		expect_counts(0, level == 1, level == 2);
		assert_int_equal(memory.freed_tables, level);
		assert_true(leaf_at(BASE).state.dirty || reported_dirty(BASE));
	}
}

static void logged_fault_makes_no_huge_leaf_that_is_writable_or_replaces_a_table(void)
{
	for (unsigned int access = SLAT_READ; access <= SLAT_EXECUTE; access <<= 1) {
		struct slat_fault fault = logged_fault(BASE + PAGE, access);

		machine_restart(machine.options);
		fault.max_level = arch->max_leaf_level;
		assert_ok(handle_fault(fault));
		if (access == SLAT_WRITE)
			assert_int_equal(leaf_at(BASE + PAGE).level, 0);
		else
			expect_leaves(BASE, span(fault.max_level), fault.max_level, SLAT_RX);
		assert_int_equal(leaf_at(BASE + PAGE).state.dirty, access == SLAT_WRITE);

		/* Now a table is in the way, which any other fault would replace. */
		unmap(BASE + PAGE, PAGE);
		assert_ok(handle_fault(fault));
		expect_counts(leaves_per_table(0), has_giant_leaves() ? leaves_per_table(1) - 1 : 0,
			      0);
	}
}

static void fault_of_another_type_finds_the_page_occupied(void)
{
	for (unsigned int i = 0; i < 8; i++) {
		const unsigned int leaf_level = i & 1, access = i & 2 ? SLAT_WRITE : SLAT_READ;
		/* The larger block would replace the table that holds the leaf. */
		struct slat_fault fault = fault_for(BASE, access, leaf_level + (i >> 2));
		uint64_t before;

		machine_restart(machine.options);
		map(BASE, span(leaf_level), SLAT_READ);
		before = tree_fingerprint();
		fault.type = SLAT_MEMORY_DEVICE;
		assert_result(handle_fault(fault), SLAT_OCCUPIED);
		assert_int_equal(tree_fingerprint(), before);
	}
}

const struct test fault_tests[] = {
	TEST(fault_maps_the_block_that_the_host_vouches_for),
	TEST(fault_needs_one_table_less_than_there_are_levels),
	TEST(fault_is_denied_what_was_not_granted),
	TEST(fault_leaves_another_pages_leaf_alone),
	TEST(fault_adds_permissions_and_takes_none),
	TEST(only_a_write_makes_a_logged_page_writable),
	TEST(logged_fault_maps_the_rest_of_its_block_protected_and_clean),
	TEST(fault_splits_a_huge_leaf_and_keeps_the_rest_mapped),
	TEST(fault_does_not_split_a_leaf_that_allows_the_access),
	TEST(huge_fault_replaces_the_tables_in_its_way),
	TEST(logged_fault_makes_no_huge_leaf_that_is_writable_or_replaces_a_table),
	TEST_IF(fault_of_another_type_finds_the_page_occupied, has_memory_types),
	END_OF_TESTS,
};
