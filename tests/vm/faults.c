/* SPDX-License-Identifier: MIT */
/* slat_vm_fault() and slat_vm_prefault() */
#include "calls.h"

#define REFILLED_PAGES 16U
#define MOST_REFILL_FAULTS 34U

static void leaf_is_as_large_as_the_host_page(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		machine_restart(machine.options);
		add_ram(GIANT, level);
		assert_int_equal(use(BASE + GIANT - 1, SLAT_READ), 1);
		expect_mapped(BASE + GIANT - span(level), span(level), level, SLAT_RWX);
		expect_counts(level == 0, level == 1, level == 2);
	}
}

static void leaf_stays_inside_its_slot(void)
{
	back(HOST, HOST_BYTES, 2);
	add_slot(BASE + PAGE, 3 * HUGE - 2 * PAGE, HOST + PAGE, 0);
	use(BASE + PAGE, SLAT_READ);
	use(BASE + HUGE, SLAT_READ);
	use(BASE + 2 * HUGE, SLAT_READ);
	expect_mapped(BASE + HUGE, HUGE, 1, SLAT_RWX);
	expect_counts(2, 1, 0);
}

static void leaf_is_no_larger_than_alignment_and_the_configuration_allow(void)
{
	back(HOST, HOST_BYTES, 2);
	add_slot(BASE, GIANT, HOST + PAGE, 0);
	add_slot(BASE + GIANT, GIANT, HOST + HUGE, 0);
	use(BASE, SLAT_READ);
	use(BASE + GIANT, SLAT_READ);
	expect_counts(1, 1, 0);

	machine_restart((struct machine_options){ .vm = true, .leaf_sizes = 2 });
	add_ram(GIANT, 2);
	use(BASE, SLAT_READ);
	expect_counts(0, 1, 0);
}

static void fault_returns_what_the_host_said_and_maps_nothing(void)
{
	const enum slat_result answers[] = { SLAT_NOT_YET, SLAT_NO_HOST_PAGE, SLAT_NO_MEMORY };
	struct area *area;

	add_ram(PAGE, 0);
	area = back(HOST, PAGE, 0);
	for (size_t i = 0; i < COUNT_OF(answers); i++) {
		area->result = answers[i];
		assert_result(vm_fault(BASE, SLAT_READ), answers[i]);
		assert_int_equal(vm_stats().counts.tables, 1);
	}
	area->result = SLAT_OK;
	assert_int_equal(use(BASE, SLAT_READ), 1);
}

static void break_copy_on_write(uint64_t hva, unsigned int flags)
{
	if (!(flags & SLAT_FIND_WRITE))
		return;
	vm_host.before_look_up = NULL;
	replace_pages(hva, PAGE, 0);
}

static void read_only_host_page_is_written_only_after_the_host_has_copied_it(void)
{
	add_ram(PAGE, 0);
	back(HOST, PAGE, 0)->read_only = true;
	assert_result(vm_fault(BASE, SLAT_WRITE), SLAT_DENIED);

	vm_host.before_look_up = break_copy_on_write;
	assert_int_equal(use(BASE, SLAT_READ), 1);
	expect_mapped(BASE, PAGE, 0, SLAT_RX);
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
}

static void restoring_a_permission_takes_no_lock_and_no_look_up(void)
{
	struct machine_counters before;

	add_ram(PAGE, 0);
	use(BASE, SLAT_WRITE);
	start_log(RAM, 0);
	before = machine.count;
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
	assert_ok(vm_fault(BASE, SLAT_WRITE));
	assert_result(vm_fault(0, SLAT_WRITE), SLAT_MMIO);

	assert_int_equal(locks_taken(),
			 before.entered[SLAT_SHARED] + before.entered[SLAT_EXCLUSIVE]);
	assert_int_equal(machine.count.look_ups, before.look_ups);
	expect_log(RAM, PAGES(0));
}

static void prefault_looks_up_each_leaf_once(void)
{
	add_ram(2 * HUGE + 2 * PAGE, 1);
	prefault(BASE + PAGE, 2 * HUGE + PAGE, SLAT_WRITE);
	expect_counts(2, 2, 0);
	assert_int_equal(machine.count.look_ups, 4);
	assert_int_equal(vm_stats().faults, 0);
	assert_int_equal(use(BASE + 2 * HUGE + PAGE, SLAT_WRITE), 0);
}

static void prefault_stops_with_what_is_left(void)
{
	struct slat_range range = SLAT_RANGE(BASE, 6 * PAGE);
	struct area *late;

	add_ram(4 * PAGE, 0);
	late = back(HOST + 2 * PAGE, PAGE, 0);
	late->result = SLAT_NOT_YET;
	assert_result(slat_vm_prefault(me->agent, &range, SLAT_READ), SLAT_NOT_YET);
	assert_true(range.start.value == BASE + 2 * PAGE && range.bytes == 4 * PAGE);

	late->result = SLAT_OK;
	assert_result(slat_vm_prefault(me->agent, &range, SLAT_READ), SLAT_MMIO);
	assert_true(range.start.value == BASE + 4 * PAGE && range.bytes == 2 * PAGE);
	expect_counts(4, 0, 0);
}

static void prefault_for_writing_logs_its_pages(void)
{
	add_ram(HUGE, 1);
	start_log(RAM, 0);
	prefault(BASE, HUGE, SLAT_READ);
	expect_log(RAM, NO_PAGES);
	prefault(BASE + PAGE, 2 * PAGE, SLAT_WRITE);
	expect_log(RAM, PAGES(1, 2));
}

/* Reads each huge page first, which is the order that takes most faults. */
static unsigned int read_and_fetch_every_page(void)
{
	const struct slat_flush everything = { SLAT_RANGE(0, GUEST_BYTES), true, SLAT_ANY_LEVEL };
	unsigned int faults = 0;

	for (uint64_t gpa = BASE; gpa < BASE + RAM->bytes; gpa += PAGE) {
		if (gpa % HUGE == 0)
			faults += use(gpa, SLAT_READ);
		faults += use(gpa, SLAT_EXECUTE);
		/* The model searches its TLB from end to end. */
		if (gpa % (8 * PAGE) == 0)
			cpu_flush(&machine.cpus[0], &everything);
	}
	return faults;
}

static void refilling_huge_pages_that_the_nx_rule_split_takes_few_faults(void)
{
	unsigned int without_tables, with_tables;
	int64_t tables;

	use_nx_rule();
	add_ram(REFILLED_PAGES * HUGE, 1);
	for (uint64_t i = 0; i < REFILLED_PAGES; i++)
		use(BASE + i * HUGE, SLAT_EXECUTE);
	tables = vm_stats().counts.tables;

	replace_pages(HOST, RAM->bytes, 1);
	assert_true(vm_stats().counts.tables <= tables - REFILLED_PAGES);
	without_tables = read_and_fetch_every_page();

	for (uint64_t hva = HOST; hva < HOST + RAM->bytes; hva += HUGE) {
		/* The last page keeps its table. */
		begin_invalidation(hva, HUGE - PAGE);
		end_invalidation(hva, HUGE - PAGE);
	}
	expect_counts(REFILLED_PAGES, 0, 0);
	assert_int_equal(vm_stats().counts.tables, tables);
	with_tables = read_and_fetch_every_page();

	print_message("%u faults, and %u where the tables stayed\n", without_tables, with_tables);
	assert_in_range(without_tables, REFILLED_PAGES, MOST_REFILL_FAULTS);
	assert_in_range(with_tables, REFILLED_PAGES, MOST_REFILL_FAULTS);
	expect_mapped(BASE, RAM->bytes, 0, SLAT_RWX);
}

const struct test vm_fault_tests[] = {
	TEST(leaf_is_as_large_as_the_host_page),
	TEST(leaf_stays_inside_its_slot),
	TEST(leaf_is_no_larger_than_alignment_and_the_configuration_allow),
	TEST(fault_returns_what_the_host_said_and_maps_nothing),
	TEST(read_only_host_page_is_written_only_after_the_host_has_copied_it),
	TEST(restoring_a_permission_takes_no_lock_and_no_look_up),
	TEST(prefault_looks_up_each_leaf_once),
	TEST(prefault_stops_with_what_is_left),
	TEST(prefault_for_writing_logs_its_pages),
	TEST(refilling_huge_pages_that_the_nx_rule_split_takes_few_faults),
	END_OF_TESTS,
};
