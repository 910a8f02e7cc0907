/* SPDX-License-Identifier: MIT */
/* The dirty log, by write-protection, PML and scanning, with eager splitting and without. */
#include "parts.h"

#define BLOCK_PAGES (HUGE / PAGE)

/* Two huge leaves and a base page, all dirty and cached so, and a block that is not mapped. */
static void log_a_running_guest(unsigned int flags)
{
	add_ram(3 * HUGE + PAGE, 1);
	write_page(0);
	write_page(BLOCK_PAGES);
	write_page(3 * BLOCK_PAGES);
	start_log(RAM, flags);
}

static void log_writes(unsigned int flags)
{
	const bool eager = flags & SLAT_LOG_SPLIT_EAGERLY, by_bits = flags & LOG_BY_BITS;

	log_a_running_guest(flags);
	expect_mapped(BASE, 2 * HUGE, !eager, eager && by_bits ? SLAT_RWX : SLAT_RX);
	assert_int_equal(use(BASE + HUGE, SLAT_READ) + use(BASE + HUGE, SLAT_EXECUTE), 0);
	use(BASE + 2 * HUGE, SLAT_READ);
	expect_log(RAM, NO_PAGES);

	for (unsigned int round = 0; round < 2; round++) {
		assert_int_equal(use(BASE, SLAT_WRITE), !(by_bits && (eager || round)));
		assert_int_equal(use(BASE + 3 * HUGE, SLAT_WRITE), !by_bits);
		write_page(2 * BLOCK_PAGES - 1);
		write_page(2 * BLOCK_PAGES + 1);
		assert_int_equal(use(BASE, SLAT_WRITE), 0);
		expect_log(RAM,
			   PAGES(0, 2 * BLOCK_PAGES - 1, 2 * BLOCK_PAGES + 1, 3 * BLOCK_PAGES));
		clear_log(RAM, fetch_log(RAM));
		expect_log(RAM, NO_PAGES);
	}
	expect_counts(3 * leaves_per_table(0) + 1, 0, 0);
}

static void log_holds_exactly_the_pages_written_since_they_were_cleared(void)
{
	for_each_way_to_log(log_writes);
}

static void fail_to_copy(unsigned int flags)
{
	const uint64_t fetched = BIT(1) | BIT(5) | BIT(9);

	log_a_running_guest(flags);
	write_page(1);
	write_page(5);
	write_page(9);
	expect_log(RAM, PAGES(1, 5, 9));
	write_page(7);
	expect_log(RAM, PAGES(1, 5, 7, 9));

	assert_ok(slat_log_clear(me->agent, RAM->handle, 0, 1, &fetched));
	expect_log(RAM, PAGES(7));
	assert_int_equal(use(BASE + 7 * PAGE, SLAT_WRITE), 0);
	assert_ok(slat_log_put_back(me->agent, RAM->handle, 0, 1, &fetched));
	expect_log(RAM, PAGES(1, 5, 7, 9));
}

static void consumer_that_fails_loses_no_page(void)
{
	for_each_way_to_log(fail_to_copy);
}

static void part_of_a_log_can_be_fetched_cleared_and_put_back(void)
{
	uint64_t words[2] = { 0, 77 };

	add_ram(192 * PAGE, 0);
	start_log(RAM, 0);
	write_page(3);
	write_page(67);
	write_page(191);
	assert_ok(slat_log_fetch(me->agent, RAM->handle, 1, 1, words));
	assert_true(words[0] == BIT(3) && words[1] == 77);
	assert_ok(slat_log_clear(me->agent, RAM->handle, 1, 1, words));
	assert_ok(slat_log_put_back(me->agent, RAM->handle, 2, 1, words));
	expect_log(RAM, PAGES(3, 131, 191));
	assert_int_equal(use(BASE + 3 * PAGE, SLAT_WRITE), 0);
	assert_int_equal(use(BASE + 67 * PAGE, SLAT_WRITE), 1);
}

static void long_log_is_whole_at_its_far_end(void)
{
	const uint64_t last = UINT64_C(64) * MAX_LOG_WORDS - 1;

	add_ram((last + 1) * PAGE, 0);
	start_log(RAM, 0);
	write_page(0);
	write_page(last);
	expect_log(RAM, PAGES(0, last));

	machine.wants_yield = always;
	clear_log(RAM, fetch_log(RAM));
	assert_true(vm_stats().yields >= last / 512);
	expect_log(RAM, NO_PAGES);
	assert_int_equal(use(BASE + last * PAGE, SLAT_WRITE), 1);
}

static struct slot *next_slot;

static void unmap_last_leaf(unsigned int flags)
{
	const uint64_t last = BLOCK_PAGES;

	back(HOST, HOST_BYTES, 1);
	/* The last word of the log has one bit in it on x86, and the next slot follows at once. */
	add_slot(BASE - PAGE, PAGE + HUGE, HOST + HUGE - PAGE, 0);
	next_slot = add_slot(BASE + HUGE, HUGE, HOST + 2 * HUGE, 0);
	use(BASE, SLAT_WRITE);
	start_log(next_slot, flags);
	start_log(RAM, flags);

	/* What was written before the log started is none of its business. */
	replace_pages(HOST + HUGE, HUGE, 1);
	expect_log(RAM, NO_PAGES);

	use(BASE + HUGE - PAGE, SLAT_WRITE);
	clear_log(RAM, fetch_log(RAM));
	use(BASE, SLAT_WRITE);
	clear_log(RAM, fetch_log(RAM));
	use(BASE + HUGE - PAGE, SLAT_WRITE);
	/* By dirty bits, that leaves the leaf itself as the only witness. */
	machine.pml.count = 0;
	replace_pages(HOST + HUGE, HUGE, 1);
	expect_log(RAM, PAGES(last));
	expect_log(next_slot, NO_PAGES);
}

static void unmapping_the_end_of_a_slot_logs_exactly_what_was_written(void)
{
	for_each_way_to_log(unmap_last_leaf);
}

/* Only before the leaves are armed can a huge one be dirty in a logged slot. */
static void unmap_once_the_log_is_published(void)
{
	vm_host.after_leave = NULL;
	replace_pages(HOST + HUGE, HUGE, 1);
}

static void dirty_huge_leaf_at_the_end_of_a_slot_sets_its_bits_and_no_others(void)
{
	uint64_t pages[8192];

	back(HOST, HOST_BYTES, 1);
	add_slot(BASE - PAGE, PAGE + HUGE, HOST + HUGE - PAGE, 0);
	start_log(add_slot(BASE + HUGE, PAGE, HOST, 0), SLAT_LOG_DIRTY_BITS);
	use(BASE, SLAT_WRITE);
	vm_host.after_leave = unmap_once_the_log_is_published;
	start_log(RAM, SLAT_LOG_DIRTY_BITS);

	for (uint64_t i = 0; i < BLOCK_PAGES; i++)
		pages[i] = 1 + i;
	expect_log(RAM, pages, BLOCK_PAGES);
	expect_log(slot_at(BASE + HUGE), NO_PAGES);
}

static void arrange_logged_and_other_slots(void)
{
	start_log(add_slot(BASE, 66 * PAGE, HOST, 0), 0);
	add_slot(BASE + 66 * PAGE, PAGE, HOST, 0);
	next_slot = add_slot(BASE + 68 * PAGE, 4 * PAGE, HOST, 0);
	start_log(next_slot, 0);
}

static void marking_logs_each_page_that_has_a_marked_byte(void)
{
	arrange_logged_and_other_slots();
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(BASE - 1), 2));
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(BASE + 2 * PAGE), PAGE));
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(BASE + 64 * PAGE - 1), 5 * PAGE + 2));
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(UINT64_MAX), 1));
	expect_log(RAM, PAGES(0, 2, 63, 64, 65));
	expect_log(next_slot, PAGES(0, 1));

	assert_ok(slat_log_mark(me->agent, SLAT_GPA(0), UINT64_MAX));
	assert_true(fetch_log(RAM)[0] == UINT64_MAX && fetch_log(RAM)[1] == 3);
	expect_log(next_slot, PAGES(0, 1, 2, 3));
}

static void draining_logs_the_pages_in_logged_slots(void)
{
	const struct slat_gpa buffer[] = { { BASE + 65 * PAGE + 8 },
					   { BASE + 66 * PAGE },
					   { BASE + 67 * PAGE },
					   { BASE + 71 * PAGE },
					   { UINT64_MAX },
					   { BASE + PAGE },
					   { BASE } };

	arrange_logged_and_other_slots();
	slat_log_drain(me->agent, NULL, 0);
	slat_log_drain(me->agent, buffer, COUNT_OF(buffer) - 1);
	expect_log(RAM, PAGES(1, 65));
	expect_log(next_slot, PAGES(3));
}

static void stop_after_writes(unsigned int flags)
{
	log_a_running_guest(flags);
	write_page(1);
	write_page(2 * BLOCK_PAGES);
	stop_log(RAM);

	expect_mapped(BASE, 3 * HUGE, 1, SLAT_RWX);
	for (uint64_t gpa = BASE; gpa < BASE + 3 * HUGE; gpa += HUGE / 2)
		assert_int_equal(use(gpa, SLAT_WRITE), 0);
	machine.pml.count = 0;
	start_log(RAM, flags);
	expect_log(RAM, NO_PAGES);
}

static void stopping_merges_in_place_so_that_writing_takes_no_fault(void)
{
	for_each_way_to_log(stop_after_writes);
}

static void stopping_restores_a_giant_leaf(void)
{
	add_ram(GIANT, 2);
	use(BASE, SLAT_READ);
	start_log(RAM, 0);
	write_page(BLOCK_PAGES + 1);
	stop_log(RAM);
	expect_mapped(BASE, GIANT, 2, SLAT_RWX);
}

static void stopping_merges_no_pages_that_the_host_keeps_apart(void)
{
	add_ram(HUGE, 0);
	start_log(RAM, 0);
	write_page(0);
	stop_log(RAM);
	expect_counts(1, 0, 0);
}

static void stop_without_merging(unsigned int flags)
{
	struct area *busy;

	add_ram(HUGE, 1);
	busy = back(HOST, HUGE, 1);
	use(BASE, SLAT_WRITE);
	start_log(RAM, flags);
	busy->result = SLAT_NOT_YET;
	stop_log(RAM);
	busy->result = SLAT_OK;

	assert_int_equal(leaf_at(BASE).level, !(flags & SLAT_LOG_SPLIT_EAGERLY));
	assert_int_equal(use(BASE + HUGE / 2, SLAT_WRITE),
			 !((flags & SLAT_LOG_SPLIT_EAGERLY) && (flags & LOG_BY_BITS)));
}

static void write_after_a_stop_that_could_not_merge_takes_one_fault(void)
{
	for_each_way_to_log(stop_without_merging);
}

/* A CPU may set the dirty bit of a leaf that it has cached as writable, without another look. */
static void dirty_a_leaf_that_is_cached_as_writable(void)
{
	const struct cpu *cpu = &machine.cpus[0];
	unsigned int level;

	for (size_t i = 0; i < cpu->cached; i++)
		if (cpu->cache[i].entry.kind == ENTRY_LEAF &&
		    (cpu->cache[i].entry.allowed & SLAT_WRITE))
			*last_entry(cpu->cache[i].gpa, &level) |= arch->dirty_bit;
}

/* Its children would be born dirty, and PML logs only a page that becomes so. */
static void huge_leaf_that_is_dirtied_during_a_start_hides_no_later_write(void)
{
	add_ram(HUGE, 1);
	use(BASE, SLAT_READ);
	machine.at_each_step = dirty_a_leaf_that_is_cached_as_writable;
	start_log(RAM, SLAT_LOG_DIRTY_BITS);
	machine.at_each_step = NULL;
	write_page(1);
	write_page(2);
	expect_log(RAM, PAGES(1, 2));
}

const struct test vm_log_tests[] = {
	TEST(log_holds_exactly_the_pages_written_since_they_were_cleared),
	TEST(consumer_that_fails_loses_no_page),
	TEST(part_of_a_log_can_be_fetched_cleared_and_put_back),
	TEST(long_log_is_whole_at_its_far_end),
	TEST(unmapping_the_end_of_a_slot_logs_exactly_what_was_written),
	TEST_IF(dirty_huge_leaf_at_the_end_of_a_slot_sets_its_bits_and_no_others, has_dirty_bit),
	TEST(marking_logs_each_page_that_has_a_marked_byte),
	TEST(draining_logs_the_pages_in_logged_slots),
	TEST(stopping_merges_in_place_so_that_writing_takes_no_fault),
	TEST_IF(stopping_restores_a_giant_leaf, has_giant_leaves),
	TEST(stopping_merges_no_pages_that_the_host_keeps_apart),
	TEST(write_after_a_stop_that_could_not_merge_takes_one_fault),
	TEST_IF(huge_leaf_that_is_dirtied_during_a_start_hides_no_later_write,
		is_x86_with_a_dirty_bit),
	END_OF_TESTS,
};
