/* SPDX-License-Identifier: MIT */
/* slat_vm_stats() */
#include "calls.h"

static void fault_in_every_way(void)
{
	use(BASE, SLAT_WRITE);
	start_log(RAM, 0);
	use(BASE, SLAT_WRITE);
	for (unsigned int i = 0; i < 2; i++)
		assert_ok(vm_fault(BASE, SLAT_READ));
	for (unsigned int i = 0; i < 3; i++)
		assert_result(vm_fault(0, SLAT_READ), SLAT_MMIO);
}

static void statistics_count_each_event_of_agents_past_and_present(void)
{
	struct slat_vm_stats stats;

	add_ram(2 * PAGE, 0);
	machine_equip(&threads[1]);
	thread_start(&threads[1], fault_in_every_way);
	threads_finish();
	slat_agent_destroy(threads[1].agent);
	threads[1].agent = NULL;
	begin_invalidation(HOST + PAGE, PAGE);
	for (unsigned int i = 0; i < 4; i++)
		assert_result(vm_fault(BASE + PAGE, SLAT_READ), SLAT_RETRY);

	stats = vm_stats();
	assert_int_equal(stats.faults, 11);
	assert_int_equal(stats.fast_faults, 1);
	assert_int_equal(stats.spurious_faults, 2);
	assert_int_equal(stats.mmio_faults, 3);
	assert_int_equal(stats.retries, 4);
	assert_int_equal(stats.invalidations, 1);
	assert_int_equal(stats.flushes, machine.count.flushes);
	assert_int_equal(stats.yields, 0);
	assert_int_equal(stats.counts.leaves[0], 1);
	assert_int_equal(stats.counts.tables, arch->levels);
}

static void statistics_fill_no_more_than_the_callers_struct(void)
{
	struct slat_vm_stats stats = { .size = 0, .fast_faults = 77 };

	assert_result(slat_vm_stats(machine.vm, &stats), SLAT_BAD_STRUCT_SIZE);
	assert_result(vm_fault(0, SLAT_READ), SLAT_MMIO);
	stats.size = offsetof(struct slat_vm_stats, fast_faults);
	assert_ok(slat_vm_stats(machine.vm, &stats));
	assert_int_equal(stats.faults, 1);
	assert_int_equal(stats.fast_faults, 77);
}

const struct test vm_stats_tests[] = {
	TEST(statistics_count_each_event_of_agents_past_and_present),
	TEST(statistics_fill_no_more_than_the_callers_struct),
	END_OF_TESTS,
};
