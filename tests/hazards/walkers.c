/* SPDX-License-Identifier: MIT */
/* Faults, aging and look-ups, overtaken by another thread. */
#include "model/block.h"
#include "suite.h"

/* Every table down to the last level but one, and nothing at BASE. */
static void map_a_neighbour(void)
{
	map(BASE + HUGE, HUGE, SLAT_RWX);
}

static void fault_in_huge_leaf(void)
{
	assert_ok(handle_fault(fault_for(PROBE, SLAT_WRITE, 1)));
}

static void block_is_whole_at_either_size(void)
{
	expect_leaves(BASE, HUGE, leaf_at(BASE).level, SLAT_RWX);
	expect_leaves(BASE + HUGE, HUGE, 1, SLAT_RWX);
}

static void fault_does_not_disturb_a_split_of_its_new_leaf(void)
{
	explore((struct race){ map_a_neighbour, fault_in_huge_leaf, split_block,
			       block_is_whole_at_either_size });
}

static enum slat_result read_result;
static bool read_came_first;

static void watch_for_a_read_only_leaf(void)
{
	if (mapped_bytes(SLAT_RANGE(PROBE, PAGE)) && leaf_at(PROBE).state.granted == SLAT_READ)
		read_came_first = true;
}

static void link_the_probes_table(void)
{
	map(BASE, PAGE, SLAT_RWX);
	read_came_first = false;
	machine.at_each_step = watch_for_a_read_only_leaf;
}

static void read_fault_told_read_only(void)
{
	struct slat_fault fault = fault_for(PROBE, SLAT_READ, 0);

	fault.permissions = SLAT_READ;
	read_result = handle_fault(fault);
}

/* If the other thread links the tables, a CPU that caches their absence takes a spurious fault. */
static void write_in_a_race(uint64_t gpa)
{
	assert_in_range(touch(gpa, SLAT_WRITE), 1, 1 + arch->tlb_caches_invalid);
}

static void write_probe(void)
{
	write_in_a_race(PROBE);
}

static void page_is_writable_and_dirty(void)
{
	assert_result(read_result, read_came_first ? SLAT_OK : SLAT_SPURIOUS);
	expect_leaves(PROBE, PAGE, 0, SLAT_RWX);
	assert_true(leaf_at(PROBE).state.dirty);
	assert_int_equal(machine.count.flushes, 0);
}

static void stale_read_fault_does_not_undo_a_write_fault(void)
{
	explore((struct race){ link_the_probes_table, read_fault_told_read_only, write_probe,
			       page_is_writable_and_dirty });
}

static void leave_the_tree_empty(void)
{
	machine.policy.max_level = 0;
}

static void write_first_page(void)
{
	write_in_a_race(BASE);
}

static void both_pages_share_their_tables(void)
{
	expect_counts(2, 0, 0);
	assert_int_equal(slat_tree_count(machine.tree).tables, arch->levels);
}

static void parallel_faults_link_each_table_once(void)
{
	explore((struct race){ leave_the_tree_empty, write_first_page, write_probe,
			       both_pages_share_their_tables });
}

static void map_pages_and_a_huge_leaf(void)
{
	map(BASE, 3 * PAGE, SLAT_RWX);
	map_a_neighbour();
	touch(PROBE, SLAT_WRITE);
}

static void age_both_blocks(void)
{
	age(BASE, 2 * HUGE, 0);
}

static void unmap_probe_and_neighbour(void)
{
	unmap(PROBE, PAGE);
	unmap(BASE + HUGE, HUGE);
}

/* Counting reads every entry, and refuses one that is neither empty nor a leaf. */
static void unmapped_entries_are_empty(void)
{
	expect_counts(2, 0, 0);
	assert_result(fast_fault(PROBE, SLAT_READ, 0), SLAT_NOT_MAPPED);
	assert_result(fast_fault(BASE + HUGE, SLAT_READ, 0), SLAT_NOT_MAPPED);
}

static void aging_leaves_an_unmapped_entry_empty(void)
{
	explore((struct race){ map_pages_and_a_huge_leaf, age_both_blocks,
			       unmap_probe_and_neighbour, unmapped_entries_are_empty });
}

static void map_and_protect(void)
{
	map_pages_and_a_huge_leaf();
	write_protect(BASE, 2 * HUGE);
}

static void fast_fault_on_both(void)
{
	fast_fault(PROBE, SLAT_WRITE, 0);
	fast_fault(BASE + HUGE, SLAT_WRITE, 1);
}

static void fast_fault_leaves_an_unmapped_entry_empty(void)
{
	explore((struct race){ map_and_protect, fast_fault_on_both, unmap_probe_and_neighbour,
			       unmapped_entries_are_empty });
}

static void split_the_neighbour(void)
{
	split(BASE + HUGE, HUGE, 0);
}

static void everything_is_old(void)
{
	expect_counts(3 + leaves_per_table(0), 0, 0);
	assert_false(age(BASE, 2 * HUGE, SLAT_AGE_TEST_ONLY));
}

static void aging_follows_a_split_into_the_new_table(void)
{
	explore((struct race){ map_pages_and_a_huge_leaf, age_both_blocks, split_the_neighbour,
			       everything_is_old });
}

static void aging_a_host_huge_page_mapped_small_takes_one_pass(void)
{
	const uint64_t first = BASE + entries_at(0) * 300 / 512 * PAGE;
	const uint64_t second = BASE + entries_at(0) * 400 / 512 * PAGE;

	map_small(BASE, HUGE, SLAT_RW);
	age(BASE, HUGE, SLAT_AGE_FLUSH);
	touch(first, SLAT_READ);
	touch(second, SLAT_READ);
	assert_true(age(BASE, HUGE, 0));
	assert_false(age(BASE, HUGE, 0));
}

const struct test walker_hazards[] = {
	TEST(fault_does_not_disturb_a_split_of_its_new_leaf),
	TEST(stale_read_fault_does_not_undo_a_write_fault),
	TEST(parallel_faults_link_each_table_once),
	TEST(aging_leaves_an_unmapped_entry_empty),
	TEST(fast_fault_leaves_an_unmapped_entry_empty),
	TEST(aging_follows_a_split_into_the_new_table),
	TEST(aging_a_host_huge_page_mapped_small_takes_one_pass),
	END_OF_TESTS,
};
