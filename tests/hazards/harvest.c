/* SPDX-License-Identifier: MIT */
/* No write escapes a harvest, wherever that is paused and whatever becomes of the leaf. */
#include "model/block.h"
#include "suite.h"

/* PROBE was written after its last report. */
static bool unreported;
static size_t writes_that_got_through;

static void write_if_possible(void)
{
	if (!guest_can(PROBE, SLAT_WRITE))
		return;
	unreported = true;
	writes_that_got_through++;
}

static void start_over(void)
{
	forget_reports();
	unreported = false;
}

/* The neighbours give the harvest work. Reading warms the TLB and the walk cache. */
static void clean_page_among_dirty_ones(void)
{
	map(BASE, 4 * PAGE, SLAT_RW);
	start_over();
	touch(PROBE, SLAT_READ);
	for (uint64_t gpa = BASE; gpa < BASE + 4 * PAGE; gpa += PAGE)
		if (gpa != PROBE)
			touch(gpa, SLAT_WRITE);
}

/* Cached as dirty, and in a run that is taken in pairs. */
static void dirty_page(void)
{
	clean_page_among_dirty_ones();
	write_if_possible();
}

static void dirty_huge_leaf(void)
{
	map(BASE, HUGE, SLAT_RW);
	start_over();
	write_if_possible();
}

/* And so is one more write, which a TLB entry that is still dirty would hide. */
static void write_is_reported(void)
{
	for (unsigned int round = 0; round < 2; round++) {
		harvest_block();
		assert_true(!unreported || reported_dirty(PROBE));
		start_over();
		write_if_possible();
	}
}

static void write_at_any_step_of_a_harvest_is_not_lost(void)
{
	void (*const states[])(void) = { clean_page_among_dirty_ones, dirty_page, dirty_huge_leaf };

	for (size_t i = 0; i < COUNT_OF(states); i++) {
		writes_that_got_through = 0;
		explore((struct race){ states[i], harvest_block, write_if_possible,
				       write_is_reported });
		assert_true(writes_that_got_through > 1);
	}
}

/* Once the harvest has returned, a write needs a report of its own. */
static void harvest_then_write(void)
{
	harvest_block();
	if (reported_dirty(PROBE))
		start_over();
	write_if_possible();
}

static void harvest_beside_a_change_loses_no_write(void)
{
	void (*const on_pages[])(void) = { unmap_probe,	  unmap_block,	  drop_block, merge_block,
					   protect_block, make_read_only, age_block };
	void (*const on_a_huge_leaf[])(void) = { unmap_block, split_block, age_block };

	for (size_t i = 0; i < COUNT_OF(on_pages); i++)
		explore_sparingly((struct race){ dirty_page, harvest_then_write, on_pages[i],
						 write_is_reported });
	for (size_t i = 0; i < COUNT_OF(on_a_huge_leaf); i++)
		explore_sparingly((struct race){ dirty_huge_leaf, harvest_then_write,
						 on_a_huge_leaf[i], write_is_reported });
}

static void harvest_and_find_probe(void)
{
	harvest_block();
	assert_true(reported_dirty(PROBE));
}

/* A guest's last round has no next harvest. */
static void harvest_that_loses_a_race_for_a_leaf_still_takes_its_bit(void)
{
	const struct race races[] = {
		{ dirty_huge_leaf, harvest_and_find_probe, split_block, write_is_reported },
		{ dirty_huge_leaf, split_block, harvest_and_find_probe, write_is_reported },
		{ dirty_huge_leaf, harvest_and_find_probe, age_block, write_is_reported },
		{ dirty_page, harvest_and_find_probe, age_block, write_is_reported },
		{ dirty_page, harvest_and_find_probe, protect_block, write_is_reported },
	};

	for (size_t i = 0; i < COUNT_OF(races); i++)
		explore(races[i]);
}

static void each_page_was_reported_once(void)
{
	assert_int_equal(reported_dirty_bytes(), 4 * PAGE);
	write_is_reported();
}

static void two_harvests_share_the_bits_out(void)
{
	explore_sparingly((struct race){ dirty_page, harvest_block, harvest_block,
					 each_page_was_reported_once });
}

static void retired_page(void)
{
	dirty_page();
	machine_retire();
}

static void probe_was_reported(void)
{
	assert_true(reported_dirty(PROBE));
}

static void harvest_beside_a_teardown_loses_no_write(void)
{
	explore_sparingly(
		(struct race){ retired_page, harvest_block, tear_down, probe_was_reported });
}

const struct test harvest_hazards[] = {
	TEST_IF(write_at_any_step_of_a_harvest_is_not_lost, has_dirty_bit),
	TEST_IF(harvest_beside_a_change_loses_no_write, has_dirty_bit),
	TEST_IF(harvest_that_loses_a_race_for_a_leaf_still_takes_its_bit, has_dirty_bit),
	TEST_IF(two_harvests_share_the_bits_out, has_dirty_bit),
	TEST_IF(harvest_beside_a_teardown_loses_no_write, has_dirty_bit),
	END_OF_TESTS,
};
