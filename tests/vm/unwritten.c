/* SPDX-License-Identifier: MIT */
/* Under a log, a block is huge until it is written, and again once it has long been left alone. */
#include "parts.h"

#define FIRST_PATIENCE 8U
/* In the second block. Writing it gives each round a flush. */
#define HOT_PAGE (HUGE / PAGE)

static void reads_stay_huge(unsigned int flags)
{
	add_ram(2 * HUGE, 1);
	start_log(RAM, flags);
	assert_int_equal(use(TARGET, SLAT_READ) + use(BASE + HUGE, SLAT_EXECUTE), 2);
	expect_mapped(BASE, 2 * HUGE, 1, SLAT_RX);
	expect_log(RAM, NO_PAGES);

	assert_int_equal(use(TARGET, SLAT_WRITE), 1);
	expect_log(RAM, PAGES(1));
	stop_log(RAM);
	expect_mapped(BASE, 2 * HUGE, 1, SLAT_RWX);
}

static void log_that_is_on_from_the_start_maps_huge_pages_for_reads(void)
{
	for_each_way_to_log(reads_stay_huge);
}

static void hot_round(void)
{
	write_page(HOT_PAGE);
	expect_log(RAM, PAGES(HOT_PAGE));
	machine.count.flushes = 0;
	assert_ok(slat_log_clear(me->agent, RAM->handle, 0, words_of(RAM), RAM->written));
	RAM->written[HOT_PAGE / 64] = 0;
	/* Break-before-make takes a flush for each table. */
	assert_true(machine.count.flushes == 1 || breaks_before_make());
}

static unsigned int rounds_until_huge(unsigned int most)
{
	unsigned int rounds = 0;

	for (; rounds < most && !leaf_at(BASE).level; rounds++)
		hot_round();
	return rounds;
}

static void split_first_block(unsigned int host_level, unsigned int flags)
{
	add_ram(2 * HUGE, host_level);
	start_log(RAM, flags);
	write_page(0);
	copy_round();
}

static void merge_and_back_off(unsigned int flags)
{
	split_first_block(1, flags);
	for (unsigned int patience = FIRST_PATIENCE; patience <= 4 * FIRST_PATIENCE;
	     patience *= 4) {
		assert_int_equal(rounds_until_huge(patience + 1), patience);
		expect_mapped(BASE, HUGE, 1, SLAT_RX);
		assert_int_equal(leaf_at(BASE + HUGE).level, 0);
		assert_int_equal(use(TARGET, SLAT_WRITE), 1);
		assert_true(fetch_log(RAM)[0] == BIT(1));
		copy_round();
	}
}

static void unwritten_block_becomes_huge_in_a_rounds_flush_and_then_waits_longer(void)
{
	for_each_way_to_log(merge_and_back_off);
}

static void merging_fills_holes_and_takes_do_it_too(void)
{
	uint64_t page;

	split_first_block(1, 0);
	begin_invalidation(HOST + PAGE, PAGE);
	end_invalidation(HOST + PAGE, PAGE);
	for (unsigned int round = 0; round < FIRST_PATIENCE; round++) {
		write_page(HOT_PAGE);
		assert_int_equal(take_log(RAM, 0, &page, 1), 1);
	}
	expect_mapped(BASE, HUGE, 1, SLAT_RX);
}

static void expect_no_merge(void)
{
	assert_int_equal(rounds_until_huge(2 * FIRST_PATIENCE), 2 * FIRST_PATIENCE);
}

static void block_stays_small_on_small_pages_under_the_nx_rule_or_during_an_invalidation(void)
{
	split_first_block(0, 0);
	expect_no_merge();

	use_nx_rule();
	split_first_block(1, 0);
	expect_no_merge();

	machine_restart((struct machine_options){ .vm = true });
	split_first_block(1, 0);
	begin_invalidation(HOST + PAGE, PAGE);
	expect_no_merge();
	end_invalidation(HOST + PAGE, PAGE);
	assert_true(rounds_until_huge(FIRST_PATIENCE + 1) <= FIRST_PATIENCE);
}

static void keep_uncleared_page(unsigned int flags)
{
	const uint64_t hot = BIT(HOT_PAGE % 64);

	split_first_block(1, flags);
	write_page(1);
	for (unsigned int round = 0; round < 2 * FIRST_PATIENCE; round++) {
		write_page(HOT_PAGE);
		fetch_log(RAM);
		assert_ok(slat_log_clear(me->agent, RAM->handle, HOT_PAGE / 64, 1, &hot));
	}
	assert_int_equal(leaf_at(BASE).level, 0);
}

static void block_stays_small_while_a_page_of_it_awaits_its_clear(void)
{
	for_each_way_to_log(keep_uncleared_page);
}

static void round_with_nothing_to_clear_merges_nothing_and_takes_no_flush(void)
{
	split_first_block(1, 0);
	machine.count.flushes = 0;
	for (unsigned int round = 0; round < 2 * FIRST_PATIENCE; round++)
		copy_round();
	assert_int_equal(machine.count.flushes, 0);
}

/* Races */

static unsigned int way;

static void arrange_merge_in_the_next_round(void)
{
	split_first_block(1, way);
	for (unsigned int round = 1; round < FIRST_PATIENCE; round++)
		fetch_log(RAM);
	write_page(HOT_PAGE);
	use(TARGET, SLAT_READ);
}

static void write_target(void)
{
	write_page(1);
}

/* As the last round of a copy, on a thread that has these words to itself. */
static void write_and_fetch(void)
{
	uint64_t word;

	write_target();
	drain_pml();
	assert_ok(slat_log_fetch(me->agent, RAM->handle, 0, 1, &word));
	assert_true(word & BIT(1));
}

static void clear_and_write_again(void)
{
	const uint64_t word = BIT(1);

	drain_pml();
	assert_ok(slat_log_clear(me->agent, RAM->handle, 0, 1, &word));
	RAM->written[0] &= ~word;
	write_if_possible();
}

static void write_clear_and_write_again(void)
{
	write_target();
	clear_and_write_again();
}

/* Only the hot page's word, so that the target's bit is the other thread's alone. */
static void merging_round(void)
{
	const uint64_t hot = BIT(HOT_PAGE % 64);

	fetch_log(RAM);
	assert_ok(slat_log_clear(me->agent, RAM->handle, HOT_PAGE / 64, 1, &hot));
	RAM->written[HOT_PAGE / 64] &= ~hot;
}

static void no_write_is_missing(void)
{
	expect_no_write_missing(RAM);
	copy_round();
	write_target();
	expect_log(RAM, PAGES(1));
}

static void race_in(unsigned int flags)
{
	void (*const others[])(void) = { write_target, write_and_fetch,
					 write_clear_and_write_again };

	way = flags;
	for (size_t i = 0; i < COUNT_OF(others) && !(flags & SLAT_LOG_SPLIT_EAGERLY); i++)
		explore((struct race){ arrange_merge_in_the_next_round, merging_round, others[i],
				       no_write_is_missing });
}

static void write_fetch_or_clear_at_any_step_of_such_a_merge_loses_nothing(void)
{
	for_each_way_to_log(race_in);
}

static bool is_merged(void)
{
	return leaf_at(BASE).level != 0;
}

/* The merging thread stands still meanwhile, so a fault that must be repeated is left at that. */
static void try_to_write_target(void)
{
	if (!reaches(TARGET, SLAT_WRITE) && vm_fault(TARGET, SLAT_WRITE) == SLAT_OK)
		write_if_possible();
}

/* A fast fault makes a page writable in the old table, which a walk cache can still reach. */
static void clear_waits_until_such_a_merge_has_flushed(void)
{
	way = 0;
	explore_in_two_acts((struct race){ arrange_merge_in_the_next_round, merging_round,
					   clear_and_write_again, no_write_is_missing },
			    try_to_write_target, is_merged);
}

const struct test vm_unwritten_tests[] = {
	TEST(log_that_is_on_from_the_start_maps_huge_pages_for_reads),
	TEST(unwritten_block_becomes_huge_in_a_rounds_flush_and_then_waits_longer),
	TEST(merging_fills_holes_and_takes_do_it_too),
	TEST(block_stays_small_on_small_pages_under_the_nx_rule_or_during_an_invalidation),
	TEST(block_stays_small_while_a_page_of_it_awaits_its_clear),
	TEST(round_with_nothing_to_clear_merges_nothing_and_takes_no_flush),
	TEST(write_fetch_or_clear_at_any_step_of_such_a_merge_loses_nothing),
	TEST_IF(clear_waits_until_such_a_merge_has_flushed, is_x86),
	END_OF_TESTS,
};
