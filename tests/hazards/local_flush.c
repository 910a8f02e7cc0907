/* SPDX-License-Identifier: MIT */
/* arm64 and RISC-V can remember what denied an access, so a fault flushes its own CPU. */
#include "model/block.h"
#include "suite.h"

static bool caches_denials(void)
{
	return arch->caches_denials;
}

static bool caches_absence(void)
{
	return arch->caches_absence;
}

static bool retry_gets_through(unsigned int cpu, unsigned int access)
{
	return guest_retry(cpu, PROBE, access, &(uint64_t){ 0 });
}

static void permission_that_a_fault_adds_is_flushed_from_its_cpu_alone(void)
{
	for (int lockless = 0; lockless < 2; lockless++) {
		map(PROBE, PAGE, SLAT_RWX);
		write_protect(PROBE, PAGE);
		for (unsigned int cpu = 0; cpu < 2; cpu++)
			assert_false(retry_gets_through(cpu, SLAT_WRITE));
		machine.count = (struct machine_counters){ 0 };

		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			assert_false(retry_gets_through(cpu, SLAT_WRITE));
			machine.faulting_cpu = cpu;
			assert_result(lockless ? fast_fault(PROBE, SLAT_WRITE, 0)
					       : handle_fault(fault_for(PROBE, SLAT_WRITE, 0)),
				      cpu ? SLAT_SPURIOUS : SLAT_OK);
			assert_true(retry_gets_through(cpu, SLAT_WRITE));
		}
		assert_int_equal(machine.count.local_flushes, 2);
		assert_int_equal(machine.count.flushes, 0);
	}
}

static void host_without_a_local_flush_gets_a_full_one(void)
{
	machine_restart((struct machine_options){ .minimal_host = true });
	map(PROBE, PAGE, SLAT_RWX);
	write_protect(PROBE, PAGE);
	machine.count.flushes = 0;
	assert_int_equal(touch(PROBE, SLAT_WRITE), 1);
	assert_int_equal(machine.count.flushes, 1);
}

static void new_leaves_are_flushed_only_if_absence_is_cached(void)
{
	assert_int_equal(touch(BASE, SLAT_READ), 1);
	assert_int_equal(touch(PROBE, SLAT_READ), 1);
	assert_int_equal(machine.count.local_flushes, 2 * arch->caches_absence);
}

static void denial_that_outlived_aging_is_flushed_too(void)
{
	map(PROBE, PAGE, SLAT_RWX);
	write_protect(PROBE, PAGE);
	assert_false(retry_gets_through(0, SLAT_WRITE));
	age(PROBE, PAGE, 0);
	assert_ok(fast_fault(PROBE, SLAT_WRITE, 0));
	assert_true(retry_gets_through(0, SLAT_WRITE));
}

static void fault_that_finds_a_valid_entry_fences_the_tables_above_it(void)
{
	assert_false(retry_gets_through(0, SLAT_READ));
	map(PROBE, PAGE, SLAT_READ);
	assert_false(retry_gets_through(0, SLAT_READ));
	assert_result(fast_fault(PROBE, SLAT_READ, 0), SLAT_SPURIOUS);
	assert_true(retry_gets_through(0, SLAT_READ));
}

const struct test denial_hazards[] = {
	TEST_IF(permission_that_a_fault_adds_is_flushed_from_its_cpu_alone, caches_denials),
	TEST_IF(host_without_a_local_flush_gets_a_full_one, caches_denials),
	TEST_IF(denial_that_outlived_aging_is_flushed_too, caches_denials),
	TEST(new_leaves_are_flushed_only_if_absence_is_cached),
	TEST_IF(fault_that_finds_a_valid_entry_fences_the_tables_above_it, caches_absence),
	END_OF_TESTS,
};
