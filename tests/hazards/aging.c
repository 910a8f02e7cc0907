/* SPDX-License-Identifier: MIT */
/* Aging holds no lock, so anything at all can happen between two of its steps. */
#include "model/aging.h"
#include "model/block.h"
#include "suite.h"

/* Enough for pairs of neighbours, and one that is left over. */
#define SMALL_PAGES 3U
#define HUGE_LEAF (BASE + HUGE)
#define EXACTLY (SLAT_AGE_SKIP_IDLE | SLAT_AGE_FLUSH)

static unsigned int flags;
static uint64_t young[MAX_AGED_WORDS];
static uint64_t written;

static void map_clean_leaves(void)
{
	map(BASE, SMALL_PAGES * PAGE, SLAT_RWX);
	map(HUGE_LEAF, HUGE, SLAT_RWX);
	clear_dirty(BASE, 2 * HUGE);
	forget_reports();
}

static void age_both_blocks(void)
{
	age_with(SLAT_RANGE(BASE, 2 * HUGE), flags, &(struct slat_aging){ .young = young });
}

static void age_one_page(void)
{
	age(written, PAGE, 0);
}

static void write_page(void)
{
	touch(written, SLAT_WRITE);
}

static void page_is_dirty(void)
{
	assert_true(leaf_at(written).state.dirty);
	clear_dirty(BASE, 2 * HUGE);
	assert_true(reported_dirty(written));
}

static void aging_that_races_a_write_never_loses_a_dirty_bit(void)
{
	const uint64_t pages[] = { BASE, BASE + PAGE, BASE + 2 * PAGE, HUGE_LEAF };

	for (size_t i = 0; i < COUNT_OF(pages); i++) {
		written = pages[i];
		flags = i % 2 ? EXACTLY : 0;
		explore((struct race){ map_clean_leaves, age_both_blocks, write_page,
				       page_is_dirty });
		explore((struct race){ map_clean_leaves, age_one_page, write_page, page_is_dirty });
	}
}

static void write_then_harvest(void)
{
	touch(BASE + PAGE, SLAT_WRITE);
	clear_dirty(BASE, SMALL_PAGES * PAGE);
	assert_true(reported_dirty(BASE + PAGE));
}

static void next_write_is_reported_too(void)
{
	assert_false(leaf_at(BASE + PAGE).state.dirty);
	forget_reports();
	write_then_harvest();
}

static void aging_does_not_undo_a_harvest(void)
{
	flags = 0;
	explore_sparingly((struct race){ map_clean_leaves, age_both_blocks, write_then_harvest,
					 next_write_is_reported_too });
}

static void split_the_huge_leaf(void)
{
	split(HUGE_LEAF, HUGE, 0);
}

static void each_page_was_young_and_is_old(void)
{
	for (uint64_t page = 0; page < 2 * HUGE / PAGE; page++)
		assert_int_equal(has_bit(young, page), page < SMALL_PAGES || page >= HUGE / PAGE);
	assert_false(age(BASE, 2 * HUGE, SLAT_AGE_TEST_ONLY));
}

static void map_a_huge_leaf(void)
{
	map(HUGE_LEAF, HUGE, SLAT_RWX);
}

/* Without an accessed bit, hiding the children would be a step each. */
static void age_into_the_huge_leaf(void)
{
	age_with(SLAT_RANGE(HUGE_LEAF - PAGE, 4 * PAGE), flags,
		 &(struct slat_aging){ .young = young });
}

static void those_pages_were_young_and_are_old(void)
{
	assert_int_equal(young[0], 0xe);
	assert_false(age(HUGE_LEAF, 3 * PAGE, SLAT_AGE_TEST_ONLY));
}

static void aging_misses_no_page_of_a_leaf_that_is_being_split(void)
{
	flags = EXACTLY;
	explore_sparingly((struct race){ map_clean_leaves, age_both_blocks, split_the_huge_leaf,
					 each_page_was_young_and_is_old });
	flags = 0;
	explore_sparingly((struct race){ map_a_huge_leaf, age_into_the_huge_leaf,
					 split_the_huge_leaf, those_pages_were_young_and_are_old });
}

static void walk_through_the_table(void)
{
	guest_access(2, BASE, SLAT_WRITE, &(uint64_t){ 0 });
}

static void merge_the_table(void)
{
	merge(BASE, HUGE, SLAT_MERGE_FILL);
	walk_through_the_table();
}

static void table_is_merged_and_was_young(void)
{
	assert_int_equal(leaf_at(BASE).level, 1);
	assert_int_equal(young[0] & 7, 7);
}

static void aging_misses_no_page_of_a_table_that_is_being_merged(void)
{
	flags = EXACTLY;
	explore_sparingly((struct race){ map_clean_leaves, age_both_blocks, merge_the_table,
					 table_is_merged_and_was_young });
}

static void unmap_everything(void)
{
	walk_through_the_table();
	unmap(BASE, GIANT);
}

/* It goes to one or the other. */
static void tree_is_empty_and_no_access_was_lost(void)
{
	expect_unmapped(BASE, GIANT);
	for (uint64_t page = 0; page < SMALL_PAGES; page++)
		assert_true(has_bit(young, page) || reported_accessed(BASE + page * PAGE));
	assert_true(has_bit(young, HUGE / PAGE) || reported_accessed(HUGE_LEAF));
}

static void aging_survives_the_unmapping_of_its_tables(void)
{
	flags = EXACTLY;
	explore_sparingly((struct race){ map_clean_leaves, age_both_blocks, unmap_everything,
					 tree_is_empty_and_no_access_was_lost });
}

static void retire_and_tear_down(void)
{
	enter(MODE_EXCLUSIVE);
	machine.retired = true;
	slat_retire(me->worker);
	leave();
	tear_down();
	assert_result(slat_tree_destroy(machine.tree), SLAT_IN_USE);
}

/* The ager's worker keeps the tree from being destroyed under it. */
static void aging_survives_the_retirement_of_its_root(void)
{
	flags = EXACTLY;
	explore((struct race){ map_clean_leaves, age_both_blocks, retire_and_tear_down,
			       tree_is_empty_and_no_access_was_lost });
}

static unsigned int steps_to_go;

static void walk_at_one_step(void)
{
	if (!--steps_to_go)
		walk_through_the_table();
}

static void fault_in_a_huge_leaf(void)
{
	assert_ok(handle_fault(fault_for(BASE + SMALL_PAGES * PAGE, SLAT_READ, 1)));
}

/* Hardware never changes the entry of a table that was not aged. */
static void aging_a_table_does_not_keep_it_from_being_replaced(void)
{
	void (*const replace[])(void) = { merge_the_table, drop_block, unmap_upper_table,
					  fault_in_a_huge_leaf };

	for (size_t i = 0; i < COUNT_OF(replace); i++) {
		bool walked = true;

		for (unsigned int step = 1; walked; step++) {
			machine_restart(machine.options);
			map_clean_leaves();
			age(0, GUEST_BYTES, EXACTLY);
			steps_to_go = step;
			machine.at_each_step = walk_at_one_step;
			replace[i]();
			walked = steps_to_go > step || !steps_to_go;
			assert_true(last_level(BASE) >= 1);
		}
	}
}

const struct test aging_hazards[] = {
	TEST(aging_that_races_a_write_never_loses_a_dirty_bit),
	TEST(aging_does_not_undo_a_harvest),
	TEST(aging_misses_no_page_of_a_leaf_that_is_being_split),
	TEST(aging_misses_no_page_of_a_table_that_is_being_merged),
	TEST(aging_survives_the_unmapping_of_its_tables),
	TEST(aging_survives_the_retirement_of_its_root),
	TEST_IF(aging_a_table_does_not_keep_it_from_being_replaced, marks_tables),
	END_OF_TESTS,
};
