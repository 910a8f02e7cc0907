/* SPDX-License-Identifier: MIT */
/*
 * Giving access. arm64 and RISC-V can remember what denied it, and the walkers of arm64 and POWER
 * can miss a new entry. A fault sees to its own CPU, and a grant to all of them.
 */
#include "model/block.h"
#include "suite.h"

static bool flush_on_relax(void)
{
	return arch->flush_on_relax;
}

static bool tlb_caches_invalid(void)
{
	return arch->tlb_caches_invalid;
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
	assert_int_equal(machine.count.local_flushes, 2 * arch->tlb_caches_invalid);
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
	machine.faulting_cpu = 1;
	assert_ok(handle_fault(fault_for(PROBE, SLAT_READ, 0)));
	machine.faulting_cpu = 0;
	assert_false(retry_gets_through(0, SLAT_READ));
	assert_result(fast_fault(PROBE, SLAT_READ, 0), SLAT_SPURIOUS);
	assert_true(retry_gets_through(0, SLAT_READ));
}

static void deny_on_every_cpu(unsigned int access)
{
	for (unsigned int cpu = 0; cpu < CPU_COUNT; cpu++)
		assert_false(retry_gets_through(cpu, access));
}

static void expect_every_cpu_gets_through(unsigned int access)
{
	assert_int_equal(unseen_stores, 0);
	for (unsigned int cpu = 0; cpu < CPU_COUNT; cpu++)
		assert_true(retry_gets_through(cpu, access));
}

static void map_reaches_every_cpu_with_one_flush_at_most(void)
{
	struct slat_mapping mapping = mapping_for(PROBE, 2 * span(1), SLAT_READ);

	deny_on_every_cpu(SLAT_READ);
	fill_cache(arch->levels + 2);
	assert_ok(EXCLUSIVE(slat_map(me->worker, &mapping, 0)));
	expect_every_cpu_gets_through(SLAT_READ);
	assert_int_equal(machine.count.flushes, arch->tlb_caches_invalid);
}

static void map_reaches_cpus_that_missed_the_tables_of_a_fault(void)
{
	deny_on_every_cpu(SLAT_READ);
	assert_ok(handle_fault(fault_for(PROBE + PAGE, SLAT_READ, 0)));
	map(PROBE, PAGE, SLAT_READ);
	expect_every_cpu_gets_through(SLAT_READ);
}

static void deferred_maps_share_one_flush(void)
{
	deny_on_every_cpu(SLAT_READ);
	fill_cache(arch->levels);
	enter(MODE_EXCLUSIVE);
	for (uint64_t gpa = PROBE; gpa < PROBE + 3 * PAGE; gpa += PAGE) {
		struct slat_mapping mapping = mapping_for(gpa, PAGE, SLAT_READ);

		assert_ok(slat_map(me->worker, &mapping, SLAT_DEFER_FLUSH));
	}
	assert_int_equal(machine.count.flushes, 0);
	slat_flush(me->worker);
	leave();
	expect_every_cpu_gets_through(SLAT_READ);
	assert_int_equal(machine.count.flushes, arch->tlb_caches_invalid);
}

static void map_that_runs_out_of_tables_leaves_its_part_in_force(void)
{
	struct slat_mapping mapping = mapping_for(PROBE, span(1), SLAT_READ);

	deny_on_every_cpu(SLAT_READ);
	fill_cache(arch->levels - 1);
	assert_result(EXCLUSIVE(slat_map(me->worker, &mapping, 0)), SLAT_NO_TABLES);
	expect_every_cpu_gets_through(SLAT_READ);
}

static unsigned int yields_after_mapping;

static void look_in_during_a_yield(void)
{
	if (me->mode != MODE_UNLOCKED || !slat_tree_count(machine.tree).leaves[0])
		return;
	yields_after_mapping++;
	expect_every_cpu_gets_through(SLAT_READ);
}

static void map_that_yields_leaves_its_part_in_force(void)
{
	struct slat_mapping mapping = mapping_for(PROBE, 1024 * PAGE, SLAT_READ);

	machine_restart((struct machine_options){ .leaf_sizes = 1 });
	deny_on_every_cpu(SLAT_READ);
	fill_cache(2 * 1024 / entries_at(0) + arch->levels);
	yields_after_mapping = 0;
	machine.wants_yield = always;
	machine.at_each_step = look_in_during_a_yield;
	assert_ok(EXCLUSIVE(slat_map(me->worker, &mapping, 0)));
	assert_true(yields_after_mapping);
}

static void granted_permission_reaches_every_cpu(void)
{
	map(BASE, span(1), SLAT_READ);
	deny_on_every_cpu(SLAT_WRITE);
	set_permissions(PROBE, PAGE, SLAT_READ | SLAT_WRITE);
	expect_every_cpu_gets_through(SLAT_WRITE);
}

static void split_and_merge_leave_no_break_for_walkers_to_see(void)
{
	map_small(BASE, span(1), SLAT_RWX);
	assert_int_equal(unseen_stores, 0);
	merge(BASE, span(1), SLAT_MERGE_IF_FULL);
	expect_counts(0, 1, 0);
	assert_int_equal(unseen_stores, 0);
}

static void walkers_see_what_a_fault_maps_and_fills(void)
{
	struct slat_fault fault = fault_for(PROBE, SLAT_READ, 1);

	fault.flags = SLAT_FAULT_LOGGED;
	assert_ok(handle_fault(fault));
	assert_int_equal(unseen_stores, 0);

	unmap(PROBE, PAGE);
	assert_ok(handle_fault(fault_for(PROBE, SLAT_READ, 0)));
	assert_int_equal(unseen_stores, 0);
}

static void walkers_see_a_new_root_empty(void)
{
	machine_stop();
	/* The stores that clear a table have no pause points. This stands for them. */
	unseen_stores = 1;
	machine_start((struct machine_options){ 0 });
	assert_int_equal(unseen_stores, 0);
}

const struct test denial_hazards[] = {
	TEST_IF(permission_that_a_fault_adds_is_flushed_from_its_cpu_alone, flush_on_relax),
	TEST_IF(host_without_a_local_flush_gets_a_full_one, flush_on_relax),
	TEST_IF(denial_that_outlived_aging_is_flushed_too, flush_on_relax),
	TEST(new_leaves_are_flushed_only_if_absence_is_cached),
	TEST_IF(fault_that_finds_a_valid_entry_fences_the_tables_above_it, tlb_caches_invalid),
	TEST(map_reaches_every_cpu_with_one_flush_at_most),
	TEST(map_reaches_cpus_that_missed_the_tables_of_a_fault),
	TEST(deferred_maps_share_one_flush),
	TEST(map_that_runs_out_of_tables_leaves_its_part_in_force),
	TEST(map_that_yields_leaves_its_part_in_force),
	TEST(granted_permission_reaches_every_cpu),
	TEST_IF(split_and_merge_leave_no_break_for_walkers_to_see, walkers_lag),
	TEST_IF(walkers_see_what_a_fault_maps_and_fills, walkers_lag),
	TEST_IF(walkers_see_a_new_root_empty, walkers_lag),
	END_OF_TESTS,
};
