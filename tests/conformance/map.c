/* SPDX-License-Identifier: MIT */
/* slat_map() */
#include "suite.h"

/* A page and a huge page on each side of a giant one. */
#define STAIRS_START (BASE - HUGE - PAGE)
#define STAIRS_BYTES (GIANT + 2 * HUGE + 2 * PAGE)

static void expect_stairs(void)
{
	expect_counts(2, 2, 1);
	expect_leaves(STAIRS_START, PAGE, 0, SLAT_RWX);
	expect_leaves(BASE - HUGE, HUGE, 1, SLAT_RWX);
	expect_leaves(BASE, GIANT, 2, SLAT_RWX);
	expect_leaves(BASE + GIANT, HUGE, 1, SLAT_RWX);
	expect_leaves(BASE + GIANT + HUGE, PAGE, 0, SLAT_RWX);
}

static void map_uses_the_largest_leaves_that_fit(void)
{
	map(STAIRS_START, STAIRS_BYTES, SLAT_RWX);
	expect_stairs();
	assert_true(leaf_at(STAIRS_START).state.accessed && leaf_at(BASE).state.accessed);
	assert_int_equal(machine.count.flushes, 0);
	assert_true(guest_can(BASE + GIANT - 1, SLAT_WRITE));
}

static void map_resumes_where_the_tables_ran_out(void)
{
	struct slat_mapping mapping = mapping_for(STAIRS_START, STAIRS_BYTES, SLAT_RWX);
	int64_t stops = 0;

	while (EXCLUSIVE(slat_map(me->worker, &mapping, 0)) == SLAT_NO_TABLES) {
		uint64_t done = mapping.range.start.value - STAIRS_START;

		assert_int_equal(done + mapping.range.bytes, STAIRS_BYTES);
		assert_int_equal(mapping.hpa.value, backing(STAIRS_START + done));
		assert_int_equal(mapped_bytes(SLAT_RANGE(0, GUEST_BYTES)), done);
		expect_exact_counts();
		assert_true(++stops < 20);
		fill_cache(1);
	}
	assert_int_equal(stops, slat_tree_count(machine.tree).tables - 1);
	expect_stairs();
}

static void host_alignment_limits_the_leaf_size(void)
{
	struct slat_mapping mapping = mapping_for(BASE, GIANT, SLAT_RW);

	mapping.hpa.value += HUGE;
	map_as(mapping);
	expect_counts(0, leaves_per_table(1), 0);
	assert_int_equal(leaf_at(BASE + GIANT - 1).hpa, backing(BASE + GIANT));

	mapping = mapping_for(BASE, HUGE, SLAT_RW);
	mapping.hpa.value += PAGE;
	map_as(mapping);
	expect_counts(leaves_per_table(0), leaves_per_table(1) - 1, 0);
	assert_int_equal(leaf_at(BASE + HUGE - 1).hpa, backing(BASE + HUGE));
}

static void tree_uses_only_the_leaf_sizes_it_was_given(void)
{
	for (unsigned int sizes = 1; sizes <= arch->max_leaf_level; sizes++) {
		machine_restart((struct machine_options){ .leaf_sizes = sizes });
		map(BASE, span(sizes), SLAT_RWX);
		merge(BASE, GIANT, SLAT_MERGE_FILL);
		expect_leaves(BASE, span(sizes), sizes - 1, SLAT_RWX);
		assert_ok(handle_fault(fault_for(BASE + GIANT, SLAT_READ, 2)));
		assert_int_equal(leaf_at(BASE + GIANT).level, sizes - 1);
	}
}

static void expect_guest_gets(uint64_t gpa, unsigned int permissions)
{
	for (unsigned int access = SLAT_READ; access <= SLAT_EXECUTE; access <<= 1)
		assert_int_equal(guest_can(gpa, access), !!(permissions & access));
	assert_int_equal(leaf_at(gpa).state.granted, permissions);
}

static void hardware_sees_each_permission_and_type_at_each_level(void)
{
	const unsigned int permissions[] = { SLAT_READ, SLAT_RW, SLAT_RX, SLAT_RWX, SLAT_EXECUTE };
	size_t usable = COUNT_OF(permissions) - !arch->has_execute_only;

	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_EXECUTE_ONLY });
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		for (size_t i = 0; i < 3 * usable; i++) {
			struct slat_mapping mapping =
				mapping_for(BASE, span(level), permissions[i / 3]);

			mapping.type = type_or_normal(i % 3);
			map_as(mapping);
			expect_leaves(BASE, span(level), level, mapping.permissions);
			assert_int_equal(leaf_at(BASE).state.type, mapping.type);
			expect_guest_gets(BASE, mapping.permissions);
		}
	}
}

static void map_reaches_both_ends_of_both_address_spaces(void)
{
	struct slat_mapping low = mapping_for(0, PAGE, SLAT_RW);
	struct slat_mapping high = mapping_for(GUEST_BYTES - PAGE, PAGE, SLAT_RW);
	uint64_t hpa;

	low.hpa.value = BIT(arch->hpa_bits) - PAGE;
	high.hpa.value = 0;
	map_as(low);
	map_as(high);
	assert_true(guest_access(0, PAGE - 1, SLAT_WRITE, &hpa));
	assert_int_equal(hpa, BIT(arch->hpa_bits) - 1);
	assert_true(guest_access(0, GUEST_BYTES - PAGE, SLAT_WRITE, &hpa));
	assert_int_equal(hpa, 0);
	unmap(0, GUEST_BYTES);
	assert_int_equal(slat_tree_count(machine.tree).tables, 1);
}

static void map_reports_and_flushes_what_it_replaces(void)
{
	for (unsigned int i = 0; i < 9; i++) {
		unsigned int old_level = leaf_level_up_to(i / 3),
			     new_level = leaf_level_up_to(i % 3);
		struct slat_mapping mapping = mapping_for(BASE, span(new_level), SLAT_READ);
		uint64_t hpa = 0;

		machine_restart(machine.options);
		map(BASE, span(old_level), SLAT_RW);
		touch(BASE, SLAT_WRITE);
		mapping.hpa.value += 4 * GIANT;
		map_as(mapping);

		assert_true(reported_dirty(BASE));
		assert_true(guest_access(0, BASE, SLAT_READ, &hpa));
		assert_int_equal(hpa, mapping.hpa.value);
		assert_int_equal(leaf_at(BASE).level, new_level);
		if (old_level > new_level)
			expect_leaves(BASE + span(new_level), PAGE, new_level, SLAT_RW);
		assert_int_equal(mapped_bytes(SLAT_RANGE(BASE, GIANT)),
				 span(old_level > new_level ? old_level : new_level));
	}
}

static void twelve_tebibytes_of_giant_leaves_need_few_tables(void)
{
	const uint64_t bytes = UINT64_C(12) << 40;

	map(0, bytes, SLAT_RWX);
	expect_counts(0, 0, 12288);
	assert_int_equal(slat_tree_count(machine.tree).tables, 24 + arch->levels - 3);
	expect_leaves(0, bytes, 2, SLAT_RWX);
	clear_dirty(0, bytes);
	forget_reports();
	touch(bytes - 1, SLAT_WRITE);
	unmap(0, bytes);
	assert_int_equal(reported_dirty_bytes(), GIANT);
	expect_counts(0, 0, 0);
}

static bool holds_twelve_tebibytes(void)
{
	return has_giant_leaves() && arch->shift[arch->levels] > 44;
}

const struct test map_tests[] = {
	TEST(map_uses_the_largest_leaves_that_fit),
	TEST(map_resumes_where_the_tables_ran_out),
	TEST(host_alignment_limits_the_leaf_size),
	TEST(tree_uses_only_the_leaf_sizes_it_was_given),
	TEST(hardware_sees_each_permission_and_type_at_each_level),
	TEST(map_reaches_both_ends_of_both_address_spaces),
	TEST(map_reports_and_flushes_what_it_replaces),
	TEST_IF(twelve_tebibytes_of_giant_leaves_need_few_tables, holds_twelve_tebibytes),
	END_OF_TESTS,
};
