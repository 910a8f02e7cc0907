/* SPDX-License-Identifier: MIT */
/* slat_vm_recover() */
#include "parts.h"

#define PLAINLY SLAT_RECOVER_NO_BACKOFF
#define BLOCKS 32U

static struct slat_recovery recover_vm(unsigned int ratio, unsigned int flags)
{
	struct slat_recovery done;

	assert_ok(slat_vm_recover(me->agent, ratio, flags, &done));
	return done;
}

static void split_by_fetching(uint64_t blocks)
{
	add_ram(blocks * HUGE, 1);
	for (uint64_t block = 0; block < blocks; block++)
		use(BASE + block * HUGE, SLAT_EXECUTE);
}

static unsigned int write_each_block(void)
{
	unsigned int faults = 0;

	for (uint64_t block = 0; block < BLOCKS; block++)
		faults += use(BASE + block * HUGE + PAGE, SLAT_WRITE);
	return faults;
}

static void recovery_of_a_vm_takes_only_the_shared_lock_and_costs_the_guest_no_fault(void)
{
	for (unsigned int dropping = 0; dropping < 2; dropping++) {
		use_nx_rule();
		split_by_fetching(BLOCKS);
		machine.count = (struct machine_counters){ 0 };
		memory.allocations = 0;
		assert_recovery(recover_vm(1, dropping ? SLAT_RECOVER_BY_DROPPING : 0),
				.merged = dropping ? 0 : BLOCKS, .dropped = dropping ? BLOCKS : 0);
		assert_int_equal(machine.count.entered[SLAT_EXCLUSIVE] + memory.allocations, 0);

		assert_int_equal(write_each_block(), dropping ? BLOCKS : 0);
		expect_mapped(BASE, BLOCKS * HUGE, 1, SLAT_RW);
		assert_int_equal(use(BASE, SLAT_EXECUTE), 1);
		expect_mapped(BASE, HUGE, 0, SLAT_RWX);
	}
}

static void recovery_of_a_vm_brings_a_giant_page_back(void)
{
	use_nx_rule();
	add_ram(GIANT, 2);
	use(BASE + HUGE, SLAT_EXECUTE);
	assert_recovery(recover_vm(1, 0), .merged = 2);
	expect_mapped(BASE, GIANT, 2, SLAT_RW);
}

static void recover_beside_a_log(unsigned int flags)
{
	split_by_fetching(1);
	add_slot(BASE + HUGE, HUGE, HOST + HUGE, 0);
	use(BASE + HUGE, SLAT_EXECUTE);
	start_log(RAM, flags);
	assert_recovery(recover_vm(1, 0), .merged = 1, .postponed = 1);
	assert_recovery(recover_vm(1, SLAT_RECOVER_BY_DROPPING), .postponed = 1);
	assert_int_equal(use(BASE, SLAT_EXECUTE), 0);
	use(BASE + PAGE, SLAT_WRITE);
	expect_log(RAM, PAGES(1));
	stop_log(RAM);
	assert_int_equal(marked_tables(), 0);
}

static void recovery_leaves_a_logged_slot_alone(void)
{
	use_nx_rule();
	for_each_way_to_log(recover_beside_a_log);
}

static void recovery_drops_the_mark_where_the_host_page_is_no_longer_huge(void)
{
	use_nx_rule();
	split_by_fetching(2);
	replace_pages(HOST + PAGE, PAGE, 0);
	assert_recovery(recover_vm(1, 0), .merged = 1, .unmarked = 1);
	assert_int_equal(marked_tables(), 0);
	expect_unmapped(BASE + PAGE, PAGE);
	assert_int_equal(use(BASE, SLAT_EXECUTE), 0);
}

static void recovery_waits_for_an_invalidation_and_for_a_page_that_is_on_its_way(void)
{
	struct area *area;

	use_nx_rule();
	area = back(HOST, HUGE, 1);
	add_slot(BASE, HUGE, HOST, 0);
	use(BASE, SLAT_EXECUTE);
	begin_invalidation(HOST + HUGE - PAGE, PAGE);
	assert_recovery(recover_vm(1, 0), .postponed = 1);
	end_invalidation(HOST + HUGE - PAGE, PAGE);
	area->result = SLAT_NOT_YET;
	assert_recovery(recover_vm(1, 0), .postponed = 1);
	area->result = SLAT_OK;
	assert_recovery(recover_vm(1, 0), .merged = 1);
	expect_mapped(BASE, HUGE, 1, SLAT_RW);
}

static void recovery_grants_no_more_than_a_read_only_slot_does(void)
{
	use_nx_rule();
	split_by_fetching(1);
	reflag_slot(RAM, SLAT_SLOT_READ_ONLY);
	assert_recovery(recover_vm(1, 0), .merged = 1);
	expect_mapped(BASE, HUGE, 1, SLAT_READ);
}

static void recovery_of_a_vm_refuses_bad_arguments(void)
{
	assert_ok(slat_vm_recover(me->agent, 1, 0, NULL));
	use_nx_rule();
	split_by_fetching(1);
	assert_result(slat_vm_recover(me->agent, 0, 0, NULL), SLAT_BAD_RATIO);
	for (unsigned int flag = 1; flag; flag <<= 1)
		if (!(flag & (PLAINLY | SLAT_RECOVER_BY_DROPPING)))
			assert_result(slat_vm_recover(me->agent, 1, flag, NULL), SLAT_BAD_FLAGS);
	assert_int_equal(marked_tables(), 1);
}

/* Two, so that the pass has a yield in it. */
static void split_two_blocks(void)
{
	split_by_fetching(2);
}

static void recover_all(void)
{
	recover_vm(1, PLAINLY);
}

static void prepare_to_race(void)
{
	use_nx_rule();
	machine.options.few_steps = is_built_in();
}

static void race_recovery(void (*other)(void), void (*verify)(void))
{
	prepare_to_race();
	explore_sparingly((struct race){ split_two_blocks, recover_all, other, verify });
}

static void write_both_blocks(void)
{
	use(BASE + PAGE, SLAT_WRITE);
	use(BASE + HUGE + PAGE, SLAT_WRITE);
}

static void log_the_slot(void)
{
	start_log(RAM, 0);
}

static void writes_are_logged(void)
{
	expect_tree_matches_slots();
	write_both_blocks();
	expect_log(RAM, PAGES(1, HUGE / PAGE + 1));
}

static void recovery_races_the_start_of_a_log(void)
{
	race_recovery(log_the_slot, writes_are_logged);
}

static void replace_a_page(void)
{
	replace_pages(HOST + HUGE + PAGE, PAGE, 0);
}

/* The model holds each access against the slots and the host's pages. */
static void new_page_is_used(void)
{
	expect_unmapped(BASE + HUGE + PAGE, PAGE);
	write_both_blocks();
	recover_all();
	assert_int_equal(marked_tables(), 0);
}

static void recovery_races_an_invalidation(void)
{
	race_recovery(replace_a_page, new_page_is_used);
}

static void nothing_is_mapped_or_marked(void)
{
	expect_counts(0, 0, 0);
	assert_int_equal(marked_tables(), 0);
}

static void all_ends_up_huge_and_read_only(void)
{
	recover_all();
	prefault(BASE, 2 * HUGE, SLAT_READ);
	expect_mapped(BASE, 2 * HUGE, 1, SLAT_READ);
}

static void recovery_races_changes_to_its_slot(void)
{
	race_recovery(shift_ram, nothing_is_mapped_or_marked);
	race_recovery(make_read_only, all_ends_up_huge_and_read_only);
}

static uint64_t postponed_meanwhile;

static void expect_all_postponed(void)
{
	postponed_meanwhile = (uint64_t)marked_tables();
	assert_recovery(recover_vm(1, PLAINLY), .postponed = postponed_meanwhile);
}

static void recover_during_the_yield(void)
{
	vm_host.after_leave = NULL;
	run_as_another_agent(expect_all_postponed);
}

/* Filling holes would map again what the change has already removed. */
static void recovery_waits_for_a_slot_that_is_being_unmapped(void)
{

	use_nx_rule();
	split_by_fetching(BLOCKS + 8);
	postponed_meanwhile = 0;
	machine.wants_yield = always;
	vm_host.after_leave = recover_during_the_yield;
	delete_slot(RAM);
	assert_true(postponed_meanwhile > 0);
	nothing_is_mapped_or_marked();
}

static void add_a_giant_page(void)
{
	add_ram(GIANT, 2);
}

static void fetch(void)
{
	use(BASE, SLAT_EXECUTE);
}

static void giant_page_comes_back(void)
{
	recover_all();
	recover_all();
	use(BASE, SLAT_READ);
	expect_mapped(BASE, GIANT, 2, SLAT_RW);
}

static void recovery_races_the_first_fetch_from_a_giant_page(void)
{
	prepare_to_race();
	explore((struct race){ add_a_giant_page, fetch, recover_all, giant_page_comes_back });
}

const struct test vm_recovery_tests[] = {
	TEST(recovery_of_a_vm_takes_only_the_shared_lock_and_costs_the_guest_no_fault),
	TEST_IF(recovery_of_a_vm_brings_a_giant_page_back, has_giant_leaves),
	TEST(recovery_leaves_a_logged_slot_alone),
	TEST(recovery_drops_the_mark_where_the_host_page_is_no_longer_huge),
	TEST(recovery_waits_for_an_invalidation_and_for_a_page_that_is_on_its_way),
	TEST(recovery_grants_no_more_than_a_read_only_slot_does),
	TEST(recovery_of_a_vm_refuses_bad_arguments),
	TEST(recovery_races_the_start_of_a_log),
	TEST(recovery_races_an_invalidation),
	TEST(recovery_races_changes_to_its_slot),
	TEST(recovery_waits_for_a_slot_that_is_being_unmapped),
	TEST_IF(recovery_races_the_first_fetch_from_a_giant_page, has_giant_leaves),
	END_OF_TESTS,
};
