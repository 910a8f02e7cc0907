/* SPDX-License-Identifier: MIT */
/* A fault that must map a small page inside a huge host page maps the rest of it too. */
#include "model/block.h"
#include "suite.h"

static void use_nx_rule(void)
{
	machine_restart((struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES });
}

static struct slat_fault logged_write(uint64_t gpa, unsigned int max_level)
{
	struct slat_fault fault = fault_for(gpa, SLAT_WRITE, max_level);

	fault.flags = SLAT_FAULT_LOGGED;
	return fault;
}

static void fetch_fills_both_levels_as_a_split_would(void)
{
	const struct slat_fault fetch = fault_for(BASE + 2 * HUGE - PAGE, SLAT_EXECUTE, 2);
	uint64_t filled;

	use_nx_rule();
	assert_ok(handle_fault(fetch));
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
	expect_leaves(BASE + HUGE, HUGE, 0, SLAT_RWX);
	expect_leaves(BASE + 2 * HUGE, GIANT - 2 * HUGE, 1, SLAT_RW);
	expect_counts(leaves_per_table(0), leaves_per_table(1) - 1, 0);
	assert_int_equal(machine.count.flushes, 0);
	filled = tree_fingerprint();

	use_nx_rule();
	assert_ok(handle_fault(fault_for(BASE, SLAT_READ, 2)));
	assert_ok(handle_fault(fetch));
	assert_int_equal(tree_fingerprint(), filled);
}

static void logged_write_fills_both_levels_protected_and_clean(void)
{
	assert_ok(handle_fault(logged_write(BASE + HUGE, 2)));
	expect_leaves(BASE, HUGE, 1, SLAT_RX);
	expect_leaves(BASE + HUGE, PAGE, 0, SLAT_RWX);
	expect_leaves(BASE + HUGE + PAGE, HUGE - PAGE, 0, SLAT_RX);
	expect_leaves(BASE + 2 * HUGE, GIANT - 2 * HUGE, 1, SLAT_RX);
	assert_int_equal(leaf_at(BASE).state.granted, SLAT_RWX);
	assert_ok(fast_fault(BASE + 2 * HUGE - PAGE, SLAT_WRITE, 0));
	clear_dirty(BASE, GIANT);
	assert_int_equal(reported_dirty_bytes(), 2 * PAGE);
}

static void filled_leaves_have_the_faults_permissions_and_type(void)
{
	struct slat_fault fault = fault_for(BASE, SLAT_EXECUTE, 2);

	use_nx_rule();
	fault.permissions = SLAT_RX;
	fault.type = type_or_normal(SLAT_MEMORY_NON_CACHEABLE);
	fault.flags = SLAT_FAULT_LOGGED;
	assert_ok(handle_fault(fault));
	expect_leaves(BASE, HUGE, 0, SLAT_RX);
	expect_leaves(BASE + HUGE, GIANT - HUGE, 1, SLAT_READ);
	for (unsigned int level = 0; level < 2; level++) {
		assert_int_equal(leaf_at(BASE + span(level)).state.granted, SLAT_RX);
		assert_int_equal(leaf_at(BASE + span(level)).state.type, fault.type);
	}
}

static void filling_stops_at_what_the_host_vouches_for_and_alignment_allows(void)
{
	struct slat_fault skewed = logged_write(BASE + GIANT, 2);

	assert_ok(handle_fault(logged_write(BASE, 0)));
	expect_counts(1, 0, 0);
	assert_ok(handle_fault(logged_write(BASE + HUGE, 1)));
	expect_counts(1 + leaves_per_table(0), 0, 0);
	skewed.hpa.value += HUGE;
	assert_ok(handle_fault(skewed));
	expect_counts(1 + 2 * leaves_per_table(0), 0, 0);
	skewed.gpa.value += GIANT + PAGE;
	assert_ok(handle_fault(skewed));
	expect_counts(2 + 2 * leaves_per_table(0), 0, 0);
}

static void filling_takes_holes_and_leaves_leaves_and_tables_alone(void)
{
	map(BASE + PAGE, PAGE, SLAT_READ);
	map(BASE + HUGE, HUGE, SLAT_READ);
	map(BASE + 2 * HUGE, PAGE, SLAT_READ);
	assert_ok(handle_fault(logged_write(BASE, 2)));

	expect_leaves(BASE + PAGE, PAGE, 0, SLAT_READ);
	expect_leaves(BASE + 2 * PAGE, HUGE - 2 * PAGE, 0, SLAT_RX);
	expect_leaves(BASE + HUGE, HUGE, 1, SLAT_READ);
	expect_unmapped(BASE + 2 * HUGE + PAGE, HUGE - PAGE);
	expect_leaves(BASE + 3 * HUGE, GIANT - 3 * HUGE, 1, SLAT_RX);
}

static void fault_on_a_mapped_page_fills_nothing(void)
{
	map(BASE, PAGE, SLAT_READ);
	assert_ok(handle_fault(logged_write(BASE, 2)));
	expect_counts(1, 0, 0);
}

static void fill_by_a_write(void)
{
	assert_ok(handle_fault(logged_write(BASE + PAGE, 1)));
	guest_can(BASE + PAGE, SLAT_WRITE);
}

static void map_first_page(void)
{
	assert_ok(handle_fault(logged_write(BASE, 0)));
}

static void fill_by_another_write(void)
{
	assert_ok(handle_fault(logged_write(BASE + 2 * PAGE, 1)));
}

static void only_the_written_pages_are_writable(void)
{
	expect_leaves(BASE, 3 * PAGE, 0, SLAT_RWX);
	expect_leaves(BASE + 3 * PAGE, HUGE - 3 * PAGE, 0, SLAT_RX);
}

static void two_faults_fill_one_table_between_them(void)
{
	explore((struct race){ map_first_page, fill_by_a_write, fill_by_another_write,
			       only_the_written_pages_are_writable });
}

static void no_neighbour_is_writable(void)
{
	expect_leaves(BASE, PAGE, 0, SLAT_RX);
	expect_leaves(BASE + 2 * PAGE, HUGE - 2 * PAGE, 0, SLAT_RX);
}

static void filling_beside_a_protect_makes_no_neighbour_writable(void)
{
	explore((struct race){ map_first_page, fill_by_a_write, protect_block,
			       no_neighbour_is_writable });
}

static void map_an_executable_page(void)
{
	touch(BASE, SLAT_EXECUTE);
}

static void fill_by_a_fetch(void)
{
	assert_true(handle_fault(fault_for(BASE + PAGE, SLAT_EXECUTE, 1)) <= SLAT_SPURIOUS);
}

static void block_is_whole(void)
{
	const unsigned int level = leaf_at(BASE).level;

	expect_leaves(BASE, HUGE, level, level ? SLAT_RW : SLAT_RWX);
}

static void filling_a_table_that_is_merged_away_leaks_nothing(void)
{
	use_nx_rule();
	explore((struct race){ map_an_executable_page, fill_by_a_fetch, merge_block,
			       block_is_whole });
}

static void fill_both_levels(void)
{
	assert_ok(handle_fault(logged_write(BASE + PAGE, 2)));
}

static void split_next_block(void)
{
	split(BASE + HUGE, HUGE, 0);
}

static void giant_block_is_whole_and_protected(void)
{
	expect_leaves(BASE + 2 * PAGE, HUGE - 2 * PAGE, 0, SLAT_RX);
	expect_leaves(BASE + HUGE, HUGE, leaf_at(BASE + HUGE).level, SLAT_RX);
	expect_leaves(BASE + 2 * HUGE, GIANT - 2 * HUGE, 1, SLAT_RX);
}

static void filled_huge_leaf_can_be_split_at_once(void)
{
	explore((struct race){ map_first_page, fill_both_levels, split_next_block,
			       giant_block_is_whole_and_protected });
}

const struct test fill_tests[] = {
	TEST_IF(fetch_fills_both_levels_as_a_split_would, has_giant_leaves),
	TEST_IF(logged_write_fills_both_levels_protected_and_clean, has_giant_leaves),
	TEST_IF(filled_leaves_have_the_faults_permissions_and_type, has_giant_leaves),
	TEST(filling_stops_at_what_the_host_vouches_for_and_alignment_allows),
	TEST_IF(filling_takes_holes_and_leaves_leaves_and_tables_alone, has_giant_leaves),
	TEST(fault_on_a_mapped_page_fills_nothing),
	TEST(two_faults_fill_one_table_between_them),
	TEST(filling_beside_a_protect_makes_no_neighbour_writable),
	TEST(filling_a_table_that_is_merged_away_leaks_nothing),
	TEST_IF(filled_huge_leaf_can_be_split_at_once, has_giant_leaves),
	END_OF_TESTS,
};
