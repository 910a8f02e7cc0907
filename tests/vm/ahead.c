/* SPDX-License-Identifier: MIT */
/* A VM whose host describes runs of pages. conformance/ahead.c has how far a fault reaches. */
#include "parts.h"

/* A neighbour that start_sweep() leaves unused. */
#define GUESS (BASE + 3 * PAGE)
#define GUESS_HVA (HOST + 3 * PAGE)
#define ALIAS (BASE + 4 * HUGE)
/* Few enough for one fault to reach, so that races stay short. */
#define RAM_BYTES (8 * PAGE)

static void offer_neighbours(unsigned int tree_flags)
{
	machine_restart((struct machine_options){
		.vm = true, .finds_resident_pages = true, .tree_flags = tree_flags });
}

static void add_small_ram(void)
{
	add_ram(RAM_BYTES, 0);
}

/* Enough for any format to map the next pages ahead. */
static void sweep_from(uint64_t gpa, unsigned int access)
{
	for (uint64_t page = 0; page < 3; page++)
		use(gpa + page * PAGE, access);
}

static void start_sweep(void)
{
	sweep_from(BASE, SLAT_READ);
}

static void neighbours_fill_the_slot_and_are_counted(void)
{
	offer_neighbours(0);
	add_slot(BASE + PAGE, RAM_BYTES, HOST + 5 * PAGE, 0);
	add_slot(BASE + PAGE + RAM_BYTES, PAGE, HOST + HUGE, 0);
	sweep_from(BASE + PAGE, SLAT_WRITE);
	expect_mapped(BASE + PAGE, RAM_BYTES, 0, SLAT_RWX);
	expect_counts(8, 0, 0);
	assert_int_equal(vm_stats().faults, guesses_freely() ? 1 : 3);
	assert_int_equal(vm_stats().mapped_ahead, 8 - vm_stats().faults);
	assert_int_equal(machine.count.look_ups, vm_stats().faults);
}

static void flag_keeps_neighbours_unmapped(void)
{
	offer_neighbours(SLAT_TREE_NO_FAULT_AROUND);
	add_small_ram();
	start_sweep();
	expect_counts(3, 0, 0);
	assert_int_equal(machine.count.runs_described, 0);
}

static void prefault_maps_no_neighbours(void)
{
	offer_neighbours(0);
	add_small_ram();
	prefault(BASE, 3 * PAGE, SLAT_READ);
	expect_counts(3, 0, 0);
}

static void host_without_resident_neighbours_is_seldom_asked(void)
{
	offer_neighbours(0);
	add_ram(16 * HUGE, 0);
	back(HOST, 15 * HUGE, 0)->absent = true;
	for (uint64_t page = 0; page < 128; page++)
		use(BASE + page / 15 * HUGE + page % 15 * PAGE, SLAT_READ);
	assert_in_range(machine.count.runs_described, 5, 20);
	assert_int_equal(vm_stats().mapped_ahead, 0);

	for (uint64_t page = 0; page < 16; page++)
		use(BASE + 15 * HUGE + page * PAGE, SLAT_READ);
	assert_int_not_equal(vm_stats().mapped_ahead, 0);
}

static void misdescribe(uint64_t hva, struct slat_page_run *run)
{
	const uint64_t guess = (GUESS_HVA - hva) / PAGE;

	run->resident = run->writable = UINT64_MAX;
	run->hpa[guess].value += 8;
	run->hpa[guess + 1].value |= BIT(63);
	run->hpa[guess + 2].value |= BIT(arch->hpa_bits);
}

static void neighbours_that_no_pte_can_hold_or_nobody_asked_for_are_ignored(void)
{
	offer_neighbours(0);
	add_small_ram();
	vm_host.amend_run = misdescribe;
	start_sweep();
	expect_unmapped(GUESS, 3 * PAGE);
	expect_counts(5, 0, 0);
}

static void neighbours_get_no_more_than_their_slot_and_page_allow(void)
{
	offer_neighbours(0);
	add_small_ram();
	make_read_only();
	start_sweep();
	expect_mapped(BASE, RAM_BYTES, 0, SLAT_RX);
	assert_result(vm_fault(GUESS, SLAT_WRITE), SLAT_DENIED);

	if (has_memory_types()) {
		make_device();
		start_sweep();
		expect_mapped(BASE, RAM_BYTES, 0, SLAT_RW);
		expect_tree_matches_slots();
	}

	reflag_slot(RAM, 0);
	replace_pages(HOST, RAM_BYTES, 0)->read_only = true;
	replace_pages(GUESS_HVA + PAGE, PAGE, 0);
	start_sweep();
	expect_mapped(BASE, 4 * PAGE, 0, SLAT_RX);
	expect_mapped(GUESS + PAGE, PAGE, 0, SLAT_RWX);
	assert_result(vm_fault(GUESS, SLAT_WRITE), SLAT_DENIED);
}

/* Only a fault on a read-only page opens the watch that such a neighbour needs. */
static void writable_page_has_no_read_only_neighbours(void)
{
	offer_neighbours(0);
	add_small_ram();
	back(GUESS_HVA, PAGE, 0)->read_only = true;
	start_sweep();
	expect_unmapped(GUESS, PAGE);
	expect_counts(7, 0, 0);
}

static void neighbours_are_executable_under_the_nx_rule(void)
{
	offer_neighbours(SLAT_TREE_NX_HUGE_PAGES);
	add_small_ram();
	start_sweep();
	assert_true(reaches(GUESS, SLAT_EXECUTE));
	assert_int_equal(marked_tables(), 0);
}

static void huge_page_needs_no_neighbours(void)
{
	offer_neighbours(SLAT_TREE_NX_HUGE_PAGES);
	add_ram(2 * HUGE, 1);
	use(BASE, SLAT_READ);
	use(BASE + HUGE, SLAT_EXECUTE);
	expect_counts(entries_at(0), 1, 0);
	assert_int_equal(machine.count.runs_described, 0);
}

static void no_neighbours_beside_an_open_invalidation(void)
{
	offer_neighbours(0);
	add_small_ram();
	add_slot(ALIAS, RAM_BYTES, HOST + HUGE, 0);
	begin_invalidation(GUESS_HVA, PAGE);
	start_sweep();
	expect_counts(3, 0, 0);
	end_invalidation(GUESS_HVA, PAGE);

	begin_invalidation(HOST + HUGE, PAGE);
	use(GUESS, SLAT_READ);
	expect_counts(8, 0, 0);
	end_invalidation(HOST + HUGE, PAGE);
}

static void host_takes_an_unused_neighbour_back_without_a_flush(void)
{
	struct slat_aging aging = { .any_young = false };

	offer_neighbours(0);
	add_small_ram();
	start_sweep();
	assert_ok(
		slat_vm_age_host(me->agent, SLAT_HVA(GUESS_HVA), 5 * PAGE, SLAT_AGE_FLUSH, &aging));
	assert_false(aging.any_young);
	replace_pages(GUESS_HVA, PAGE, 0);
	assert_int_equal(vm_stats().flushes, 0);

	assert_true(reaches(GUESS + PAGE, SLAT_READ));
	assert_ok(slat_vm_age_host(me->agent, SLAT_HVA(GUESS_HVA), 5 * PAGE, 0, &aging));
	assert_true(aging.any_young);
	replace_pages(GUESS_HVA + PAGE, PAGE, 0);
	assert_int_equal(vm_stats().flushes, 1);
}

static void neighbours_get_their_cache_maintenance_and_no_other_page_does(void)
{
	offer_neighbours(0);
	add_small_ram();
	back(GUESS_HVA, PAGE, 0)->absent = true;
	start_sweep();
	expect_counts(7, 0, 0);
	assert_int_equal(machine.count.maintained_bytes, 7 * PAGE);
}

/* The dirty log */

static void write_a_neighbour(unsigned int flags)
{
	assert_true(reaches(GUESS + PAGE, SLAT_READ));
	assert_int_equal(use(GUESS, SLAT_WRITE), !(flags & LOG_BY_BITS));
	expect_log(RAM, PAGES(3));
	copy_round();
	expect_log(RAM, NO_PAGES);
	replace_pages(HOST, RAM_BYTES, 0);
	expect_log(RAM, NO_PAGES);
}

static void map_neighbours_in_a_log(unsigned int flags)
{
	add_small_ram();
	start_log(RAM, flags);
	start_sweep();
	write_a_neighbour(flags);
	sweep_from(BASE, SLAT_WRITE);
	expect_counts(8, 0, 0);
	expect_log(RAM, PAGES(0, 1, 2));
}

static void map_neighbours_before_a_log(unsigned int flags)
{
	add_small_ram();
	start_sweep();
	start_log(RAM, flags);
	write_a_neighbour(flags);
}

static void neighbour_is_in_no_log_until_it_is_written(void)
{
	offer_neighbours(0);
	for_each_way_to_log(map_neighbours_in_a_log);
	for_each_way_to_log(map_neighbours_before_a_log);
}

/* Copy-on-write. The model fails any read of an original once the guest has written the copy. */

static void share_ram(void)
{
	struct area *area = back(HOST, RAM_BYTES, 0);

	area->read_only = area->copy_on_write = true;
	add_slot(BASE, RAM_BYTES, HOST, 0);
}

static void write_guess(void)
{
	use(GUESS, SLAT_WRITE);
}

static void originals_are_neighbours_until_they_are_copied(void)
{
	offer_neighbours(0);
	share_ram();
	start_sweep();
	expect_mapped(BASE, RAM_BYTES, 0, SLAT_RX);
	assert_true(reaches(GUESS, SLAT_READ));
	assert_int_equal(use(GUESS, SLAT_WRITE), 1);
	assert_true(reaches(GUESS, SLAT_READ));

	/* An alias that comes later finds the originals that were mapped ahead. */
	add_slot(ALIAS, RAM_BYTES, HOST, 0);
	assert_true(reaches(GUESS + PAGE, SLAT_READ));
	use(ALIAS + 4 * PAGE, SLAT_WRITE);
	assert_int_equal(use(GUESS + PAGE, SLAT_READ), 1);
}

static void writes_copy_no_neighbours(void)
{
	offer_neighbours(0);
	share_ram();
	sweep_from(BASE, SLAT_WRITE);
	expect_counts(3, 0, 0);
	assert_int_equal(identical_page(GUESS_HVA), 0);
}

static void copy_is_no_neighbour_while_an_alias_may_map_its_original(void)
{
	offer_neighbours(0);
	share_ram();
	add_slot(ALIAS, PAGE, GUESS_HVA, 0);
	use(ALIAS, SLAT_READ);
	/* As after a write fault that made the copy, and then ran out of memory. */
	back(GUESS_HVA, PAGE, 0);
	sweep_from(BASE, SLAT_WRITE);
	write_guess();
	use(ALIAS, SLAT_READ);
}

static void aliases_have_neighbours_where_nothing_is_copied(void)
{
	offer_neighbours(0);
	add_small_ram();
	add_slot(ALIAS, RAM_BYTES, HOST, 0);
	start_sweep();
	sweep_from(ALIAS, SLAT_WRITE);
	expect_counts(16, 0, 0);
	assert_true(reaches(GUESS, SLAT_READ) && reaches(ALIAS + 3 * PAGE, SLAT_READ));
	replace_pages(GUESS_HVA, PAGE, 0);
	expect_counts(14, 0, 0);
}

static void map_copy_as_a_neighbour(void)
{
	back(HOST, 4 * PAGE, 0);
	sweep_from(BASE, SLAT_WRITE);
	expect_unmapped(GUESS, PAGE);
}

static void copy_after_second_look_up(void)
{
	vm_host.after_look_up = NULL;
	run_as_another_agent(map_copy_as_a_neighbour);
}

static void wait_for_second_look_up(void)
{
	vm_host.after_look_up = copy_after_second_look_up;
}

static void copy_is_no_neighbour_while_a_fault_holds_its_original(void)
{
	offer_neighbours(0);
	share_ram();
	vm_host.after_look_up = wait_for_second_look_up;
	assert_ok(vm_fault(GUESS, SLAT_READ));
	assert_null(vm_host.after_look_up);
	write_guess();
}

/* Races. Any format maps ahead at the fault on page 2. */

static void prefault_two_pages(void)
{
	prefault(BASE, 2 * PAGE, SLAT_READ);
}

static void sweep_small_ram(void)
{
	add_small_ram();
	prefault_two_pages();
}

static void sweep_shared_ram(void)
{
	share_ram();
	prefault_two_pages();
}

static void fault_and_use_neighbour(void)
{
	vm_fault(BASE + 2 * PAGE, SLAT_READ);
	reaches(GUESS, SLAT_READ);
	reaches(GUESS, SLAT_WRITE);
}

static void replace_guess(void)
{
	replace_pages(GUESS_HVA, PAGE, 0);
}

static void delete_ram(void)
{
	delete_slot(RAM);
}

static void log_ram(void)
{
	start_log(RAM, 0);
}

static void neighbour_is_the_hosts_page(void)
{
	reaches(GUESS, SLAT_READ);
	reaches(GUESS, SLAT_WRITE);
	if (RAM->bytes && RAM->logging)
		expect_no_write_missing(RAM);
}

static void neighbours_race_the_host_and_the_slots(void)
{
	static void (*const changes[])(void) = { replace_guess, make_read_only, shift_ram,
						 delete_ram, log_ram };

	offer_neighbours(0);
	for (size_t i = 0; i < COUNT_OF(changes); i++)
		explore_both_ways((struct race){ sweep_small_ram, fault_and_use_neighbour,
						 changes[i], neighbour_is_the_hosts_page });
}

static void neighbours_race_a_copy(void)
{
	offer_neighbours(0);
	explore_both_ways((struct race){ sweep_shared_ram, fault_and_use_neighbour, write_guess,
					 neighbour_is_the_hosts_page });
}

static bool maintains_caches(void)
{
	return arch->needs_cache_maintenance;
}

const struct test vm_ahead_tests[] = {
	TEST_IF(neighbours_fill_the_slot_and_are_counted, maps_ahead),
	TEST(flag_keeps_neighbours_unmapped),
	TEST(prefault_maps_no_neighbours),
	TEST_IF(host_without_resident_neighbours_is_seldom_asked, guesses_freely),
	TEST_IF(neighbours_that_no_pte_can_hold_or_nobody_asked_for_are_ignored, maps_ahead),
	TEST_IF(neighbours_get_no_more_than_their_slot_and_page_allow, maps_ahead),
	TEST_IF(writable_page_has_no_read_only_neighbours, maps_ahead),
	TEST_IF(neighbours_are_executable_under_the_nx_rule, maps_ahead),
	TEST(huge_page_needs_no_neighbours),
	TEST_IF(no_neighbours_beside_an_open_invalidation, maps_ahead),
	TEST_IF(host_takes_an_unused_neighbour_back_without_a_flush, guesses_freely),
	TEST_IF(neighbours_get_their_cache_maintenance_and_no_other_page_does, maintains_caches),
	TEST_IF(neighbour_is_in_no_log_until_it_is_written, maps_ahead),
	TEST_IF(originals_are_neighbours_until_they_are_copied, maps_ahead),
	TEST(writes_copy_no_neighbours),
	TEST(copy_is_no_neighbour_while_an_alias_may_map_its_original),
	TEST_IF(aliases_have_neighbours_where_nothing_is_copied, maps_ahead),
	TEST(copy_is_no_neighbour_while_a_fault_holds_its_original),
	TEST_IF(neighbours_race_the_host_and_the_slots, maps_ahead),
	TEST_IF(neighbours_race_a_copy, maps_ahead),
	END_OF_TESTS,
};
