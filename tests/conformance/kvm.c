/* SPDX-License-Identifier: MIT */
/* The KVM port's jobs, on an x86 format with the traits of KVM's. */
#include "model/kvm.h"

#include "model/block.h"
#include "suite.h"

static void fault_in(uint64_t gpa, unsigned int level, unsigned int permissions)
{
	assert_ok(kvm_fault((struct kvm_fault){ gpa, SLAT_READ, level, permissions, 0 }));
}

static void fault_in_pages(uint64_t gpa, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		fault_in(gpa + i * PAGE, 0, SLAT_RWX);
}

static enum slat_log_way best_way(void)
{
	return has_dirty_bit() ? SLAT_LOG_WAY_DIRTY_BITS : SLAT_LOG_WAY_FAULTS;
}

static uint64_t spte_at(uint64_t gpa)
{
	unsigned int level;

	return *last_entry(gpa, &level);
}

static bool is_mmu_writable(uint64_t gpa)
{
	return spte_at(gpa) & mmu_writable();
}

static void fault_into_an_empty_pte_makes_no_call_of_the_engines(void)
{
	fault_in_pages(BASE, 1);
	machine.count = (struct machine_counters){ 0 };
	fault_in(PROBE, 0, SLAT_RWX);
	fault_in(BASE + HUGE, 1, SLAT_RWX);
	assert_int_equal(machine.count.asserted[SLAT_SHARED] + machine.count.flushes, 0);
	assert_true(guest_can(PROBE, SLAT_WRITE) && guest_can(PROBE + HUGE, SLAT_WRITE));
	expect_counts(2, 1, 0);
}

static void leaf_that_was_ever_writable_is_reported_when_it_goes_and_no_sooner(void)
{
	fault_in_pages(BASE, 3);
	fault_in(BASE + 3 * PAGE, 0, SLAT_RX);
	fault_in(BASE + HUGE, 1, SLAT_RWX);
	assert_true(guest_can(BASE, SLAT_WRITE) && guest_can(BASE + HUGE, SLAT_WRITE));

	kvm_start_log(BASE, 2 * HUGE, best_way());
	assert_int_equal(guest_can(PROBE, SLAT_WRITE), has_dirty_bit());
	assert_true(kvm_age(BASE, 4 * PAGE));
	assert_int_equal(reported_dirty_bytes(), 0);

	kvm_zap(BASE, 4 * PAGE, 0);
	assert_int_equal(reported_dirty_bytes(), 3 * PAGE);
	assert_false(reported_dirty(BASE + 3 * PAGE));
	assert_int_equal(spte_at(BASE), arch_format()->empty);
	forget_reports();
	kvm_zap_root();
	assert_int_equal(reported_dirty_bytes(), HUGE);
}

static void scan_and_zap_log_only_what_was_written_though_all_was_ever_writable(void)
{
	fault_in_pages(BASE, 4);
	kvm_start_log(BASE, HUGE, SLAT_LOG_WAY_DIRTY_BITS);
	assert_true(guest_can(BASE + 2 * PAGE, SLAT_WRITE));
	kvm_scan(BASE, HUGE);
	assert_true(kvm_logged(BASE + 2 * PAGE) && !kvm_logged(BASE));
	assert_true(guest_can(BASE, SLAT_WRITE));
	kvm_zap(BASE, HUGE, 0);
	for (unsigned int page = 0; page < 4; page++)
		assert_int_equal(kvm_logged(BASE + page * PAGE), page == 0 || page == 2);
}

static void clear_rearms_its_pages_and_the_huge_leaf_beside_them(void)
{
	const uint64_t last = BASE + HUGE - PAGE;

	fault_in_pages(last - PAGE, 2);
	fault_in(BASE + HUGE, 1, SLAT_RWX);
	assert_true(guest_can(last, SLAT_WRITE) && guest_can(BASE + HUGE, SLAT_WRITE));
	kvm_clear_log(last - PAGE, BITS(2, 1), best_way());
	assert_true(leaf_at(last - PAGE).state.dirty);
	assert_false(leaf_at(last).state.dirty || guest_can(BASE + HUGE, SLAT_WRITE));
	assert_int_equal(guest_can(last, SLAT_WRITE), has_dirty_bit());
}

static void one_clean_page_in_a_dirty_word(void)
{
	fault_in_pages(BASE, 64);
	kvm_clear_log(PROBE, 1, SLAT_LOG_WAY_DIRTY_BITS);
}

static void protect_the_word(void)
{
	kvm_clear_log(BASE, UINT64_MAX, SLAT_LOG_WAY_FAULTS);
}

static bool guest_wrote;

static void try_to_write(void)
{
	guest_wrote = guest_can(PROBE, SLAT_WRITE);
}

static void word_is_protected_and_the_write_is_kept(void)
{
	for (uint64_t gpa = BASE; gpa < BASE + 64 * PAGE; gpa += PAGE) {
		assert_int_equal(leaf_at(gpa).state.dirty, gpa != PROBE || guest_wrote);
		assert_false(leaf_at(gpa).state.allowed & SLAT_WRITE);
	}
}

static void rearming_beside_the_guest_loses_no_write(void)
{
	explore((struct race){ one_clean_page_in_a_dirty_word, protect_the_word, try_to_write,
			       word_is_protected_and_the_write_is_kept });
}

static void revoking_takes_mmu_writable_too_and_asks_for_a_flush_if_that_was_on(void)
{
	fault_in_pages(BASE, 2);
	assert_true(guest_can(PROBE, SLAT_WRITE));
	kvm_start_log(BASE, PAGE, SLAT_LOG_WAY_FAULTS);
	assert_true(is_mmu_writable(BASE) && !guest_can(BASE, SLAT_WRITE));
	assert_false(kvm_track_writes(PROBE, 1));
	assert_false(kvm_track_writes(BASE + 2 * PAGE, 0));
	assert_true(is_mmu_writable(PROBE));

	for (uint64_t gpa = BASE; gpa < BASE + 2 * PAGE; gpa += PAGE) {
		assert_true(kvm_track_writes(gpa, 0));
		assert_false(kvm_fast_write_fault(gpa));
		assert_false(is_mmu_writable(gpa) || guest_can(gpa, SLAT_WRITE));
		assert_true(guest_can(gpa, SLAT_EXECUTE));
		assert_false(kvm_track_writes(gpa, 0));
	}
}

static void split_for_a_scan_ends_a_protection_but_no_revocation(void)
{
	fault_in(BASE, 1, SLAT_RWX);
	fault_in(BASE + HUGE, 1, SLAT_RWX);
	kvm_start_log(BASE, 2 * HUGE, SLAT_LOG_WAY_DIRTY_BITS);
	assert_true(kvm_track_writes(PROBE + HUGE, 1));
	kvm_split(BASE, 2 * HUGE, SLAT_LOG_WAY_DIRTY_BITS);
	assert_true(guest_can(PROBE, SLAT_WRITE));
	assert_false(guest_can(BASE + HUGE, SLAT_WRITE));
}

static void merge_takes_in_protected_pages_and_restores_mmu_writable(void)
{
	machine.policy.max_level = 1;
	fault_in(BASE, 1, SLAT_RWX);
	kvm_split(BASE, HUGE, SLAT_LOG_WAY_FAULTS);
	assert_true(kvm_track_writes(BASE, 0));
	kvm_start_log(PROBE, PAGE, SLAT_LOG_WAY_FAULTS);
	kvm_stop_log(BASE, HUGE);
	assert_int_equal(last_level(BASE), 1);
	assert_true(is_mmu_writable(BASE) && guest_can(BASE, SLAT_WRITE));
}

static void merge_zaps_a_block_that_is_being_invalidated(void)
{
	machine.policy.max_level = 1;
	fault_in_pages(BASE, 1);
	fault_in_pages(BASE + HUGE, 1);
	machine.policy.invalidating = SLAT_RANGE(PROBE, PAGE);
	kvm_stop_log(BASE, 2 * HUGE);
	expect_unmapped(BASE, HUGE);
	expect_leaves(BASE + HUGE, HUGE, 1, SLAT_RWX);
}

static const struct slat_range *aliases(void)
{
	static struct slat_range ranges[2];

	for (unsigned int i = 0; i < COUNT_OF(ranges); i++) {
		ranges[i] = SLAT_RANGE(BASE + i * HUGE, HUGE);
		fault_in_pages(BASE + i * HUGE, 1);
		assert_true(guest_can(BASE + i * HUGE, SLAT_WRITE));
	}
	machine.count.flushes = 0;
	return ranges;
}

static void one_flush_serves_every_alias_and_comes_before_their_tables_go(void)
{
	kvm_zap_aliases(aliases(), 2, 0);
	assert_int_equal(machine.count.flushes, 1);
	assert_true(memory.freed_tables >= 2);
}

static void yield_between_aliases_takes_the_flush_that_was_handed_over(void)
{
	const struct slat_range *ranges = aliases();

	machine.wants_yield = always;
	kvm_zap_aliases(ranges, 2, SLAT_UNMAP_KEEP_TABLES);
	assert_true(machine.count.yields > 0);
	assert_int_equal(machine.count.flushes, 2);
	expect_counts(0, 0, 0);
}

static void invalid_root_is_torn_down_without_a_flush(void)
{
	aliases();
	kvm_zap_root();
	assert_int_equal(machine.count.flushes, 0);
	assert_true(reported_dirty(BASE) && reported_dirty(BASE + HUGE));
	expect_counts(0, 0, 0);
}

static void one_page_is_aged_alone(void)
{
	fault_in_pages(BASE, 2);
	fault_in(BASE + HUGE, 1, SLAT_RWX);
	assert_true(kvm_age(PROBE, PAGE) && kvm_age(PROBE + HUGE, PAGE));
	assert_false(kvm_age(PROBE, PAGE) || kvm_age(BASE + HUGE, PAGE));
	assert_true(leaf_at(BASE).state.accessed);
}

const struct test kvm_tests[] = {
	TEST_IF(fault_into_an_empty_pte_makes_no_call_of_the_engines, is_x86),
	TEST_IF(leaf_that_was_ever_writable_is_reported_when_it_goes_and_no_sooner, is_x86),
	TEST_IF(scan_and_zap_log_only_what_was_written_though_all_was_ever_writable,
		is_x86_with_a_dirty_bit),
	TEST_IF(clear_rearms_its_pages_and_the_huge_leaf_beside_them, is_x86),
	TEST_IF(rearming_beside_the_guest_loses_no_write, is_x86_with_a_dirty_bit),
	TEST_IF(revoking_takes_mmu_writable_too_and_asks_for_a_flush_if_that_was_on, is_x86),
	TEST_IF(split_for_a_scan_ends_a_protection_but_no_revocation, is_x86_with_a_dirty_bit),
	TEST_IF(merge_takes_in_protected_pages_and_restores_mmu_writable, is_x86),
	TEST_IF(merge_zaps_a_block_that_is_being_invalidated, is_x86),
	TEST_IF(one_flush_serves_every_alias_and_comes_before_their_tables_go, is_x86),
	TEST_IF(yield_between_aliases_takes_the_flush_that_was_handed_over, is_x86),
	TEST_IF(invalid_root_is_torn_down_without_a_flush, is_x86),
	TEST_IF(one_page_is_aged_alone, is_x86),
	END_OF_TESTS,
};
