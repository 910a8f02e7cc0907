/* SPDX-License-Identifier: MIT */
/* What only a scanned log does. log.c and races.c have what every kind of log must do. */
#include "parts.h"

/* Enough for a scan to yield twice. */
#define LONG_PAGES UINT64_C(1536)
#define LONG_WORDS (LONG_PAGES / 64)

static void reset_counts(void)
{
	machine.count = (struct machine_counters){ 0 };
}

/* Base pages, all mapped and writable. */
static void scan_pages(uint64_t pages)
{
	add_ram(pages * PAGE, 1);
	prefault(BASE, pages * PAGE, SLAT_READ);
	start_log(RAM, SLAT_LOG_SCAN | SLAT_LOG_SPLIT_EAGERLY);
}

static void scanning_needs_a_dirty_bit_but_no_pml(void)
{
	const unsigned int contradictions[] = {
		SLAT_LOG_SCAN | SLAT_LOG_DIRTY_BITS,
		SLAT_LOG_SPLIT_EAGERLY | SLAT_LOG_SPLIT_ON_FAULTS,
	};

	machine_restart((struct machine_options){ .vm = true, .without_pml = true });
	add_ram(PAGE, 0);
	for (size_t i = 0; i < COUNT_OF(contradictions); i++)
		assert_result(slat_log_start(me->agent, RAM->handle, contradictions[i]),
			      SLAT_BAD_FLAGS);
	assert_result(slat_log_start(me->agent, RAM->handle, SLAT_LOG_SCAN),
		      has_dirty_bit() ? SLAT_OK : SLAT_NO_DIRTY_BIT);
	assert_result(slat_log_stop(me->agent, RAM->handle),
		      has_dirty_bit() ? SLAT_OK : SLAT_NOT_LOGGING);
}

static void fetch_takes_the_shared_lock_and_only_the_clear_flushes(void)
{
	scan_pages(LONG_PAGES);
	reset_counts();
	assert_int_equal(use(BASE, SLAT_WRITE) + use(BASE + (LONG_PAGES - 1) * PAGE, SLAT_WRITE),
			 0);
	expect_log(RAM, PAGES(0, LONG_PAGES - 1));
	assert_int_equal(machine.count.flushes, 0);
	assert_int_equal(machine.count.entered[SLAT_SHARED], 1);
	assert_int_equal(machine.count.entered[SLAT_EXCLUSIVE], 0);

	expect_log(RAM, PAGES(0, LONG_PAGES - 1));
	copy_round();
	assert_int_equal(machine.count.flushes, 1);
}

static void unwritten_huge_leaves_stay_huge_and_share_one_step(void)
{
	add_ram(12 * HUGE, 1);
	prefault(BASE, 12 * HUGE, SLAT_WRITE);
	start_log(RAM, SLAT_LOG_SCAN);
	assert_int_equal(use(TARGET, SLAT_READ) + use(TARGET, SLAT_EXECUTE), 0);
	reset_counts();
	expect_log(RAM, NO_PAGES);
	assert_true(machine.count.reads <= UINT64_C(2) * arch->levels);
	expect_mapped(BASE, 12 * HUGE, 1, SLAT_RX);
}

static void fetch_under_the_nx_rule_splits_and_logs_nothing(void)
{
	use_nx_rule();
	add_ram(HUGE, 1);
	use(BASE, SLAT_WRITE);
	start_log(RAM, SLAT_LOG_SCAN);
	assert_int_equal(use(TARGET, SLAT_EXECUTE), 1);
	expect_log(RAM, NO_PAGES);
	assert_int_equal(use(TARGET, SLAT_WRITE), 0);
	expect_log(RAM, PAGES(1));
}

static void fetch_and_clear_visit_only_their_words(void)
{
	const uint64_t all = UINT64_MAX;
	uint64_t word;

	scan_pages(LONG_PAGES);
	for (uint64_t page = 63; page <= 128; page++)
		write_page(page);
	assert_ok(slat_log_fetch(me->agent, RAM->handle, 1, 1, &word));
	assert_int_equal(word, all);
	assert_true(leaf_at(BASE + 63 * PAGE).state.dirty &&
		    leaf_at(BASE + 128 * PAGE).state.dirty);

	/* The clear covers this write too, and must make the next one show. */
	write_page(70);
	write_page(71);
	reset_counts();
	assert_ok(slat_log_clear(me->agent, RAM->handle, 1, 1, &all));
	assert_true(machine.count.reads <= 2 * 64 + 8 * arch->levels);
	assert_int_equal(machine.last_flush.range.bytes, 64 * PAGE);
	assert_true(leaf_at(BASE + 63 * PAGE).state.dirty &&
		    leaf_at(BASE + 128 * PAGE).state.dirty);
	assert_int_equal(use(BASE + 71 * PAGE, SLAT_WRITE), 0);
	expect_log(RAM, PAGES(63, 71, 128));
}

static void pml_entry_from_before_a_clear_adds_no_page(void)
{
	const struct slat_gpa entry = SLAT_GPA(TARGET);

	scan_pages(4);
	write_page(1);
	copy_round();
	slat_log_drain(me->agent, &entry, 1);
	expect_log(RAM, NO_PAGES);
}

/* Three slots in a row, whose words line up with no table, no group and not with each other. */
static void unaligned_slots_each_get_their_own_pages(void)
{
	const uint64_t start = BASE + HUGE - 69 * PAGE, sizes[] = { 3, 131, 66 };
	uint64_t gpa = start;

	for (size_t i = 0; i < COUNT_OF(sizes); gpa += sizes[i++] * PAGE)
		start_log(add_slot(gpa, sizes[i] * PAGE, HOST + (gpa - start), 0), SLAT_LOG_SCAN);
	prefault(start, gpa - start, SLAT_READ);

	for (uint64_t stride = 1; stride <= 3; stride++) {
		for (uint64_t at = start; at < gpa; at += stride * PAGE)
			assert_int_equal(use(at, SLAT_WRITE), 0);
		if (stride == 2)
			replace_pages(HOST, gpa - start, 0);
		for (struct slot *slot = slots; slot < slots + COUNT_OF(sizes); slot++) {
			uint64_t *bitmap = fetch_log(slot);

			assert_memory_equal(bitmap, slot->written,
					    words_of(slot) * sizeof(*bitmap));
			clear_log(slot, bitmap);
		}
		prefault(start, gpa - start, SLAT_READ);
	}
}

/* Races */

static void arrange_written_neighbours(void)
{
	scan_pages(4);
	use(TARGET, SLAT_READ);
	write_page(0);
	write_page(2);
}

static void arrange_written_target(void)
{
	arrange_written_neighbours();
	write_page(1);
}

static void arrange_busy_guest(void)
{
	arrange_written_target();
	machine.at_each_step = write_if_possible;
}

static void fetch(void)
{
	fetch_log(RAM);
}

static void copy_round_then_write(void)
{
	copy_round();
	write_if_possible();
}

/* Nor after another round, whose write a stale TLB entry would hide. */
static void no_write_is_missing(void)
{
	expect_no_write_missing(RAM);
	copy_round();
	if (!(RAM->flags & SLAT_SLOT_READ_ONLY))
		write_page(1);
	expect_no_write_missing(RAM);
	assert_false(fetch_log(RAM)[0] & BIT(3));
}

static void write_at_any_step_of_a_fetch_or_a_clear_is_not_lost(void)
{
	explore((struct race){ arrange_written_neighbours, copy_round, write_if_possible,
			       no_write_is_missing });
	explore((struct race){ arrange_written_target, copy_round, write_if_possible,
			       no_write_is_missing });
}

static void fetches_and_clears_at_once_lose_no_write(void)
{
	explore_sparingly((struct race){ arrange_written_target, fetch, copy_round_then_write,
					 no_write_is_missing });
	explore((struct race){ arrange_busy_guest, copy_round, copy_round, no_write_is_missing });
}

static void replace_block(void)
{
	replace_pages(HOST, HUGE, 0);
}

static void age_ram(void)
{
	age(BASE, RAM->bytes, 0);
}

static void write_at_any_step_of_a_change_is_not_lost(void)
{
	void (*const changes[])(void) = { replace_target, replace_block, shift_ram,
					  make_read_only, age_ram,	 make_device };
	/* The last needs memory types. */
	const size_t count = COUNT_OF(changes) - !has_memory_types();

	for (size_t i = 0; i < count; i++) {
		explore((struct race){ arrange_written_neighbours, changes[i], write_if_possible,
				       no_write_is_missing });
		explore((struct race){ arrange_written_target, copy_round_then_write, changes[i],
				       no_write_is_missing });
	}
}

/* Long fetches, which yield */

static uint64_t fetched[LONG_WORDS];
static enum slat_result fetch_result;

static void fetch_words(size_t first, size_t words)
{
	assert_ok(slat_log_fetch(me->agent, RAM->handle, first, words, &fetched[first]));
}

static void fetch_lower_part(void)
{
	fetch_words(0, LONG_WORDS - 1);
}

static void fetch_last_word(void)
{
	fetch_words(LONG_WORDS - 1, 1);
}

static void arrange_long_log(void)
{
	scan_pages(LONG_PAGES);
	write_page(0);
	write_page(LONG_PAGES - 65);
	write_page(LONG_PAGES - 64);
	machine.wants_yield = always;
}

/* Leaves thread 1 outside the lock, in the first yield of @body. */
static void run_to_first_yield(void (*body)(void))
{
	const uint64_t yields = vm_stats().yields;

	machine_equip(&threads[1]);
	thread_start(&threads[1], body);
	while (vm_stats().yields == yields)
		assert_true(thread_run(&threads[1], 1));
	assert_int_equal(threads[1].mode, MODE_UNLOCKED);
	machine.wants_yield = lock_is_wanted;
}

static void threads_share_a_fetch_by_range(void)
{
	arrange_long_log();
	run_to_first_yield(fetch_lower_part);
	fetch_last_word();
	assert_true(leaf_at(BASE + (LONG_PAGES - 65) * PAGE).state.dirty);
	threads_finish();
	assert_memory_equal(fetched, RAM->written, sizeof(fetched));
}

static void fetch_whatever_happens(void)
{
	fetch_result = slat_log_fetch(me->agent, RAM->handle, 0, LONG_WORDS, fetched);
}

static void restart_during_a_fetch(unsigned int flags)
{
	arrange_long_log();
	run_to_first_yield(fetch_whatever_happens);
	stop_log(RAM);
	start_log(RAM, flags);
	write_page(1);
	write_page(LONG_PAGES - 1);
	threads_finish();
	assert_ok(fetch_result);

	expect_log(RAM, PAGES(1, LONG_PAGES - 1));
	copy_round();
	write_page(LONG_PAGES - 1);
	expect_log(RAM, PAGES(LONG_PAGES - 1));
}

static void log_may_stop_or_restart_in_any_mode_during_a_fetch(void)
{
	arrange_long_log();
	run_to_first_yield(fetch_whatever_happens);
	stop_log(RAM);
	threads_finish();
	assert_result(fetch_result, SLAT_NOT_LOGGING);

	for_each_way_to_log(restart_during_a_fetch);
}

/* The slot moves down, so that its last word lies where the lower part's fetch was heading. */
static void fetch_follows_a_slot_that_moves_during_a_yield(void)
{
	arrange_long_log();
	run_to_first_yield(fetch_lower_part);
	move_slot(RAM, BASE - (LONG_PAGES - 64) * PAGE + 1024 * PAGE);
	use(RAM->gpa + (LONG_PAGES - 66) * PAGE, SLAT_READ);
	write_page(LONG_PAGES - 66);
	write_page(LONG_PAGES - 63);
	threads_finish();
	fetch_last_word();
	assert_memory_equal(fetched, RAM->written, sizeof(fetched));
}

const struct test vm_scan_tests[] = {
	TEST(scanning_needs_a_dirty_bit_but_no_pml),
	TEST_IF(fetch_takes_the_shared_lock_and_only_the_clear_flushes, has_dirty_bit),
	TEST_IF(unwritten_huge_leaves_stay_huge_and_share_one_step, has_dirty_bit),
	TEST_IF(fetch_under_the_nx_rule_splits_and_logs_nothing, has_dirty_bit),
	TEST_IF(fetch_and_clear_visit_only_their_words, has_dirty_bit),
	TEST_IF(pml_entry_from_before_a_clear_adds_no_page, has_dirty_bit),
	TEST_IF(unaligned_slots_each_get_their_own_pages, has_dirty_bit),
	TEST_IF(write_at_any_step_of_a_fetch_or_a_clear_is_not_lost, has_dirty_bit),
	TEST_IF(fetches_and_clears_at_once_lose_no_write, has_dirty_bit),
	TEST_IF(write_at_any_step_of_a_change_is_not_lost, has_dirty_bit),
	TEST_IF(threads_share_a_fetch_by_range, has_dirty_bit),
	TEST_IF(log_may_stop_or_restart_in_any_mode_during_a_fetch, has_dirty_bit),
	TEST_IF(fetch_follows_a_slot_that_moves_during_a_yield, has_dirty_bit),
	END_OF_TESTS,
};
