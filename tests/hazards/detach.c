/* SPDX-License-Identifier: MIT */
/* A table is detached while another thread is inside it. Grace periods end as early as they may. */
#include "model/block.h"
#include "suite.h"

static void map_few_pages(void)
{
	map(BASE, 2 * PAGE, SLAT_RWX);
	touch(PROBE, SLAT_WRITE);
}

static void walk_without_the_lock(void)
{
	struct slat_translation found;
	enum slat_result result = LOCKLESS(slat_lookup(machine.tree, SLAT_GPA(PROBE), &found));

	if (result != SLAT_RETRY) {
		assert_ok(result);
		assert_int_equal(found.hpa.value, backing(PROBE));
	}
	age(BASE, 4 * PAGE, 0);
}

static void fault_in_huge_leaf(void)
{
	enum slat_result result = handle_fault(fault_for(BASE + HUGE - PAGE, SLAT_WRITE, 1));

	assert_true(result == SLAT_OK || result == SLAT_SPURIOUS);
}

static void table_was_freed_once(void)
{
	assert_int_equal(memory.freed_tables, 1);
	expect_counts(0, 1, 0);
}

static void replaced_table_outlives_its_readers_and_is_freed_once(void)
{
	const struct race races[] = {
		{ map_few_pages, walk_without_the_lock, merge_block, table_was_freed_once },
		{ map_few_pages, walk_without_the_lock, fault_in_huge_leaf, table_was_freed_once },
		{ map_few_pages, merge_block, fault_in_huge_leaf, table_was_freed_once },
		{ map_few_pages, fault_in_huge_leaf, merge_block, table_was_freed_once },
	};

	for (size_t i = 0; i < COUNT_OF(races); i++)
		explore(races[i]);
}

/* Where the late fault goes, and the level of the leaf that replaces the table around it. */
static uint64_t late_gpa;
static unsigned int merged_level;
static enum slat_merge_verdict verdict;

static void map_one_huge_leaf(void)
{
	map(BASE, HUGE, SLAT_RWX);
	write_protect(BASE, HUGE);
	touch(BASE, SLAT_READ);
}

static void fault_then_write(void)
{
	enum slat_result result = handle_fault(fault_for(late_gpa, SLAT_WRITE, 0));

	assert_true(result == SLAT_OK || result == SLAT_SPURIOUS);
	guest_can(late_gpa, SLAT_WRITE);
}

static void take_the_table_away(void)
{
	merge(BASE, span(merged_level), verdict);
}

static void counts_and_next_access_are_right(void)
{
	expect_exact_counts();
	assert_in_range(touch(late_gpa, SLAT_WRITE), 0, verdict == SLAT_MERGE_DROP);
}

static void race_a_late_fault(void (*arrange)(void), uint64_t gpa, unsigned int level)
{
	late_gpa = gpa;
	merged_level = level;
	for (int drop = 0; drop < 2; drop++) {
		verdict = drop ? SLAT_MERGE_DROP : SLAT_MERGE_FILL;
		explore((struct race){ arrange, fault_then_write, take_the_table_away,
				       counts_and_next_access_are_right });
		explore((struct race){ arrange, take_the_table_away, fault_then_write,
				       counts_and_next_access_are_right });
	}
}

static void leaf_added_to_a_merged_table_is_accounted_for(void)
{
	race_a_late_fault(map_few_pages, BASE + 2 * PAGE, 1);
}

static void child_added_to_a_merged_table_is_accounted_for(void)
{
	race_a_late_fault(map_one_huge_leaf, BASE + HUGE, 2);
}

static void fill_a_table_with_huge_leaves(void)
{
	map(BASE, GIANT, SLAT_RWX);
	split(BASE, GIANT, 1);
}

static void split_inside_a_merged_table_is_accounted_for(void)
{
	race_a_late_fault(map_one_huge_leaf, PROBE, 2);
	verdict = SLAT_MERGE_IF_FULL;
	explore((struct race){ fill_a_table_with_huge_leaves, split_block, take_the_table_away,
			       counts_and_next_access_are_right });
}

static void map_one_page(void)
{
	map(PROBE, PAGE, SLAT_RWX);
}

/* A worker may remember the table of its last fault, from one critical section to the next. */
static void fault_twice_in_one_block(void)
{
	touch(BASE, SLAT_WRITE);
	fault_then_write();
}

static void next_fault_finds_that_the_last_ones_table_has_gone(void)
{
	void (*const removals[])(void) = { take_the_table_away, unmap_upper_table };

	late_gpa = BASE + 2 * PAGE;
	verdict = SLAT_MERGE_DROP;
	merged_level = 1;
	for (size_t i = 0; i < COUNT_OF(removals); i++) {
		touch(BASE, SLAT_WRITE);
		touch(PROBE, SLAT_WRITE);
		hold_grace_periods(true);
		removals[i]();
		assert_int_equal(touch(late_gpa, SLAT_WRITE), 1);
		explore((struct race){ map_one_page, fault_twice_in_one_block, removals[i],
				       counts_and_next_access_are_right });
	}
}

static size_t frozen_steps;

static void map_clean_pages(void)
{
	map_small(BASE, HUGE, SLAT_RW);
	touch(BASE, SLAT_READ);
}

static void unmap_the_table(void)
{
	unmap(BASE, HUGE);
}

static void write_if_possible(void)
{
	guest_can(PROBE, SLAT_WRITE);
}

/* The model also fails a test that ends with a write unreported. */
static void table_is_gone(void)
{
	expect_unmapped(BASE, HUGE);
}

static void write_through_the_walk_cache_outlives_an_unmap(void)
{
	explore((struct race){ map_clean_pages, unmap_the_table, write_if_possible,
			       table_is_gone });
}

static void expect_no_address_unless_present(void)
{
	unsigned int level;
	const uint64_t entry = *last_entry(BASE, &level);

	if (entry == machine.empty || arch->decode(entry, level).kind != ENTRY_INVALID)
		return;
	assert_int_equal(entry & BITS(51, 12), 0);
	frozen_steps++;
}

/* A CPU with L1TF loads through an entry's address bits, whether it is present or not. */
static void frozen_entry_names_no_host_page(void)
{
	map(BASE, PAGE, SLAT_RWX);
	frozen_steps = 0;
	machine.at_each_step = expect_no_address_unless_present;
	drop_block();
	assert_true(frozen_steps > 0);
}

const struct test detach_hazards[] = {
	TEST(replaced_table_outlives_its_readers_and_is_freed_once),
	TEST(leaf_added_to_a_merged_table_is_accounted_for),
	TEST_IF(child_added_to_a_merged_table_is_accounted_for, has_giant_leaves),
	TEST_IF(split_inside_a_merged_table_is_accounted_for, has_giant_leaves),
	TEST(write_through_the_walk_cache_outlives_an_unmap),
	TEST(next_fault_finds_that_the_last_ones_table_has_gone),
	TEST_IF(frozen_entry_names_no_host_page, is_x86),
	END_OF_TESTS,
};
