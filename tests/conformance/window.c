/* SPDX-License-Identifier: MIT */
/* A dirty ring's windows, on an x86 format with the traits of KVM's. */
#include "model/kvm.h"

#include "model/block.h"
#include "suite.h"

#define PAGES 200U

static uint64_t page(unsigned int number)
{
	return BASE + number * PAGE;
}

/* As a round leaves them: write-protected, and still dirty. */
static void arm_pages(unsigned int pages)
{
	for (unsigned int i = 0; i < pages; i++)
		assert_ok(kvm_fault((struct kvm_fault){ page(i), SLAT_WRITE, 0, SLAT_RWX, 0 }));
	kvm_start_log(BASE, HUGE, SLAT_LOG_WAY_FAULTS);
}

static struct slat_write_sweep sweep_at(unsigned int number)
{
	struct slat_write_sweep sweep;

	enter(MODE_LOCKLESS);
	sweep = slat_find_sweep(machine.tree, page(number));
	leave();
	return sweep;
}

static void sweep_is_two_written_pages_in_a_row_and_grows_to_a_window(void)
{
	arm_pages(PAGES);
	for (unsigned int written = 1; written <= 10; written++) {
		const uint64_t expected = written < 2 ? 0 : written < 8 ? 8 * written : 64;

		assert_true(kvm_fast_write_fault(page(99 + written)));
		assert_int_equal(sweep_at(100 + written).pages, expected);
		assert_int_equal(sweep_at(99).pages, expected);
	}
	assert_true(sweep_at(99).descends && !sweep_at(110).descends);
	assert_int_equal(sweep_at(111).pages, 0);

	/* There is nothing ahead to open. */
	kvm_zap(page(111), PAGE, 0);
	assert_int_equal(sweep_at(110).pages, 0);
}

static void window_logs_its_written_pages_and_protects_the_rest_with_no_flush(void)
{
	uint64_t hpa;

	arm_pages(PAGES);
	machine.count.flushes = 0;
	assert_int_equal(kvm_open_window(BASE, 64), 64);
	assert_false(guest_can(page(0), SLAT_WRITE) || guest_can(page(65), SLAT_WRITE));
	assert_true(guest_can(page(1), SLAT_WRITE) && guest_can(page(2), SLAT_READ));
	assert_true(guest_access(SPLINTERING_CPU, page(64), SLAT_WRITE, &hpa));
	kvm_close_window();

	for (unsigned int i = 0; i < 66; i++) {
		assert_int_equal(kvm_in_ring(page(i)), i == 1 || i == 64);
		assert_int_equal(guest_can(page(i), SLAT_WRITE), i == 1 || i == 64);
	}
	assert_int_equal(machine.count.flushes, 0);
}

static void window_leaves_out_what_is_absent_tracked_logged_or_in_the_next_table(void)
{
	arm_pages(6);
	kvm_zap(page(1), PAGE, 0);
	kvm_track_writes(page(2), 0);
	assert_true(kvm_fast_write_fault(page(3)));
	assert_int_equal(kvm_open_window(BASE, 64), 2);
	assert_false(guest_can(page(2), SLAT_WRITE));
	kvm_close_window();
	assert_true(leaf_at(page(3)).state.dirty && !kvm_in_ring(page(3)));
	assert_int_equal(kvm_open_window(BASE + HUGE - PAGE, 64), 0);
}

static void zap_or_tracking_leaves_a_windows_writes_to_its_vcpu(void)
{
	arm_pages(PAGES);
	kvm_open_window(page(40), 64);
	for (unsigned int i = 41; i <= 104; i += 3)
		assert_true(guest_can(page(i), SLAT_WRITE));
	kvm_track_writes(page(44), 0);
	kvm_zap(page(30), 14 * PAGE, 0);
	kvm_zap(page(70), 100 * PAGE, 0);
	kvm_close_window();
	for (unsigned int i = 0; i < PAGES; i++)
		assert_int_equal(kvm_in_ring(page(i)), i >= 41 && i <= 104 && i % 3 == 41 % 3);
}

/* Races */

static bool guest_wrote;

static void let_rounds_pass(void)
{
	for (unsigned int round = 0; round < 8; round++)
		kvm_scan(BASE, PAGE);
	machine.policy.max_level = 1;
}

static void arrange_armed_pages(void)
{
	arm_pages(3);
	let_rounds_pass();
	guest_wrote = false;
}

static void open_window(void)
{
	kvm_open_window(BASE, 2);
}

static void arrange_open_window(void)
{
	arrange_armed_pages();
	open_window();
	assert_true(guest_can(PROBE, SLAT_READ));
}

static void try_to_write(void)
{
	guest_wrote |= guest_can(PROBE, SLAT_WRITE);
}

static void arrange_written_window(void)
{
	arrange_open_window();
	try_to_write();
}

static void arrange_window_in_invalid_root(void)
{
	arrange_written_window();
	assert_true(kvm_invalidate_root());
}

static void open_and_write(void)
{
	open_window();
	try_to_write();
}

static bool is_merged(void)
{
	return leaf_at(BASE).level != 0;
}

static void end_round(void)
{
	kvm_end_round(SLAT_LOG_WAY_FAULTS);
}

static void ring_is_exact(void)
{
	kvm_close_window();
	assert_int_equal(kvm_in_ring(PROBE), guest_wrote);
	assert_true(guest_wrote || !guest_can(PROBE, SLAT_WRITE));
}

/* No later closing may make up for the one that raced. */
static void ring_has_the_write(void)
{
	assert_int_equal(kvm_in_ring(PROBE), guest_wrote);
}

static void closing_beside_the_guest_or_a_teardown_loses_no_write(void)
{
	explore((struct race){ arrange_open_window, kvm_close_window, try_to_write,
			       ring_is_exact });
	explore_both_ways((struct race){ arrange_written_window, kvm_close_window, kvm_zap_root,
					 ring_has_the_write });
	explore_overtaking((struct race){ arrange_window_in_invalid_root, kvm_close_window,
					  kvm_tear_root_down, ring_has_the_write });
}

/* Otherwise the merge could report the window's pages before the window is published. */
static void window_opened_or_table_merged(void)
{
	ring_has_the_write();
	assert_false(guest_wrote && is_merged());
}

static void no_table_is_merged_away_under_a_window(void)
{
	explore_in_two_acts((struct race){ arrange_armed_pages, end_round, kvm_close_window,
					   window_opened_or_table_merged },
			    open_and_write, is_merged);
	arrange_written_window();
	end_round();
	assert_int_equal(leaf_at(PROBE).level, 0);
}

/* Tracking leaves a written page with no write bit, so nothing keeps its table. */
static void arrange_tracked_window(void)
{
	arrange_written_window();
	for (unsigned int i = 0; i < 3; i++)
		kvm_track_writes(page(i), 0);
}

static void closing_beside_a_merge_loses_no_write(void)
{
	arrange_tracked_window();
	end_round();
	assert_true(is_merged());
	explore_both_ways((struct race){ arrange_tracked_window, end_round, kvm_close_window,
					 ring_has_the_write });
}

const struct test window_tests[] = {
	TEST_IF(sweep_is_two_written_pages_in_a_row_and_grows_to_a_window, is_x86_with_a_dirty_bit),
	TEST_IF(window_logs_its_written_pages_and_protects_the_rest_with_no_flush,
		is_x86_with_a_dirty_bit),
	TEST_IF(window_leaves_out_what_is_absent_tracked_logged_or_in_the_next_table,
		is_x86_with_a_dirty_bit),
	TEST_IF(zap_or_tracking_leaves_a_windows_writes_to_its_vcpu, is_x86_with_a_dirty_bit),
	TEST_IF(closing_beside_the_guest_or_a_teardown_loses_no_write, is_x86_with_a_dirty_bit),
	TEST_IF(no_table_is_merged_away_under_a_window, is_x86_with_a_dirty_bit),
	TEST_IF(closing_beside_a_merge_loses_no_write, is_x86_with_a_dirty_bit),
	END_OF_TESTS,
};
