/* SPDX-License-Identifier: MIT */
/* What arm64, POWER and RISC-V demand, and x86 does not. */
#include "model/block.h"
#include "model/caches.h"
#include "vm/calls.h"

static bool caches_denials(void)
{
	return arch->caches_denials;
}

static bool caches_absence(void)
{
	return arch->caches_absence;
}

static bool marks_late(void)
{
	return arch->marks_late;
}

static bool needs_cache_maintenance(void)
{
	return arch->needs_cache_maintenance;
}

static bool faults_for_accessed(void)
{
	return arch->faulting_bit != 0;
}

static bool retry_gets_through(unsigned int cpu, unsigned int access)
{
	return guest_retry(cpu, PROBE, access, &(uint64_t){ 0 });
}

/* Local flushes */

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

/* Accessed and dirty bits */

static void old_leaf_faults_once_without_the_lock_and_keeps_its_protection(void)
{
	machine_restart((struct machine_options){ .vm = true });
	add_ram(HUGE, 0);
	use(BASE, SLAT_WRITE);
	use(PROBE, SLAT_WRITE);
	for (int logged = 0; logged < 2; logged++) {
		size_t locks;

		assert_ok(slat_vm_age(me->agent, SLAT_RANGE(BASE, HUGE), SLAT_AGE_FLUSH,
				      &(struct slat_aging){ .any_young = false }));
		if (logged)
			start_log(RAM, 0);
		expect_mapped(BASE, 2 * PAGE, 0, 0);
		locks = locks_taken();
		assert_int_equal(use(PROBE, SLAT_READ), 1);
		assert_int_equal(use(PROBE, SLAT_WRITE), logged);
		assert_int_equal(locks_taken(), locks);
	}
	expect_log(RAM, PAGES(1));
}

/* Such a CPU retries for ever if nobody sets them. On the others, the fault changes nothing. */
static void fault_sets_the_bits_that_hardware_may_leave_to_it(void)
{
	const bool marks = may_fault_to_mark();

	for (unsigned int i = 0; i < 4; i++) {
		const unsigned int level = i & 1;
		const uint64_t gpa = level ? BASE : PROBE;

		machine_restart(machine.options);
		map(gpa, span(level), SLAT_RW);
		for (unsigned int access = SLAT_READ; access <= SLAT_WRITE; access <<= 1) {
			age(gpa, span(level), SLAT_AGE_FLUSH);
			for (int again = 0; again < 2; again++)
				assert_result(i & 2 ? fast_fault(PROBE, access, 0)
						    : handle_fault(fault_for(PROBE, access, 0)),
					      marks && !again ? SLAT_OK : SLAT_SPURIOUS);
			expect_leaves(gpa, span(level), level, SLAT_RW);
			assert_int_equal(leaf_at(PROBE).state.accessed, marks);
			assert_int_equal(leaf_at(PROBE).state.dirty, marks && access == SLAT_WRITE);
		}
	}
}

/* No buffer hears of a dirty bit that software sets, and hardware will not set it again. */
static void write_whose_fault_sets_the_dirty_bit_is_logged(void)
{
	for (int scans = 0; scans < 2; scans++) {
		machine_restart((struct machine_options){ .vm = true });
		add_ram(HUGE, 0);
		use(PROBE, SLAT_READ);
		start_log(RAM, scans ? SLAT_LOG_SCAN : SLAT_LOG_DIRTY_BITS);
		for (int round = 0; round < 2; round++) {
			expect_log(RAM, NO_PAGES);
			assert_ok(vm_fault(PROBE, SLAT_WRITE));
			assert_true(leaf_at(PROBE).state.dirty);
			assert_int_equal(use(PROBE, SLAT_WRITE), 0);
			expect_log(RAM, PAGES(1));
			clear_log(RAM, fetch_log(RAM));
		}
	}
}

/* On arm64 the bit that says dirty is the one that allows writing. */
static void protected_leaf_denies_writes_and_is_still_harvested(void)
{
	for (unsigned int i = 0; i < 4; i++) {
		const uint64_t bytes = i & 1 ? HUGE : HUGE / 2;

		machine_restart(machine.options);
		map(BASE, bytes, SLAT_RW);
		touch(PROBE, SLAT_WRITE);
		if (i & 2)
			set_permissions(BASE, bytes, SLAT_READ);
		else
			write_protect(BASE, bytes);
		assert_false(guest_can(PROBE, SLAT_WRITE));
		assert_false(reported_dirty(PROBE));

		for (int round = 0; round < 2; round++) {
			assert_ok(SHARED(slat_harvest(me->worker, SLAT_RANGE(BASE, HUGE), 0)));
			assert_int_equal(reported_dirty_bytes(), i & 1 ? HUGE : PAGE);
		}
	}
}

static void late_write_to_a_removed_leaf_is_reported(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		struct slat_range range = SLAT_RANGE(BASE, span(level));

		machine_restart(machine.options);
		map(BASE, span(level), SLAT_RW);
		machine.writes_late = true;
		enter(MODE_EXCLUSIVE);
		assert_ok(slat_unmap(me->worker, &range, SLAT_DEFER_FLUSH));
		slat_flush(me->worker);
		leave();
		assert_int_equal(reported_dirty_bytes(), span(level));
	}
}

static void late_write_to_a_split_leaf_makes_its_children_dirty(void)
{
	map(BASE, HUGE, SLAT_RW);
	machine.writes_late = true;
	split(BASE, HUGE, 0);
	assert_true(leaf_at(BASE).state.dirty && leaf_at(BASE + HUGE - PAGE).state.dirty);
}

static void late_bits_do_not_keep_a_hole_from_being_filled(void)
{
	struct slat_fault fault = fault_for(BASE, SLAT_READ, 1);

	map(PROBE, PAGE, SLAT_RWX);
	machine.writes_late = true;
	unmap(PROBE, PAGE);
	assert_int_not_equal(*last_entry(PROBE, &(unsigned int){ 0 }), machine.empty);
	expect_checker_passes();

	fault.flags = SLAT_FAULT_LOGGED;
	assert_ok(handle_fault(fault));
	expect_leaves(BASE, HUGE, 0, SLAT_RX);
}

/* Cache maintenance. The model checks it for every leaf that is written. */

static void pages_that_come_back_are_maintained_again(void)
{
	for (int round = 0; round < 2; round++) {
		struct slat_fault logged = fault_for(BASE + HUGE, SLAT_READ, 1);

		caches_reset();
		logged.flags = SLAT_FAULT_LOGGED;
		touch(BASE, SLAT_EXECUTE);
		touch(PROBE, SLAT_EXECUTE);
		merge(BASE, HUGE, SLAT_MERGE_FILL);
		assert_ok(handle_fault(logged));
		map(BASE + 2 * HUGE, HUGE + 2 * PAGE, SLAT_RW);
		set_permissions(BASE + 2 * HUGE, HUGE + PAGE, SLAT_RX);
		assert_ok(handle_fault(fault_for(BASE + 3 * HUGE + PAGE, SLAT_EXECUTE, 0)));
		assert_int_equal(mapped_bytes(SLAT_RANGE(BASE, GIANT)), 3 * HUGE + 2 * PAGE);
		unmap(BASE, GIANT);
	}
}

static void pages_that_stay_mapped_need_no_maintenance(void)
{
	struct slat_mapping device = mapping_for(BASE + HUGE, PAGE, SLAT_RW);

	enable_nx_rule(1);
	touch(BASE, SLAT_READ);
	assert_int_equal(machine.count.maintained_bytes, HUGE);

	touch(BASE, SLAT_EXECUTE);
	write_protect(BASE, HUGE);
	assert_ok(handle_fault(fault_for(PROBE, SLAT_WRITE, 0)));
	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	set_permissions(BASE, HUGE, SLAT_RX);
	device.type = SLAT_MEMORY_DEVICE;
	map_as(device);
	assert_int_equal(machine.count.maintained_bytes, HUGE);
}

const struct test demand_hazards[] = {
	TEST_IF(permission_that_a_fault_adds_is_flushed_from_its_cpu_alone, caches_denials),
	TEST_IF(host_without_a_local_flush_gets_a_full_one, caches_denials),
	TEST_IF(denial_that_outlived_aging_is_flushed_too, caches_denials),
	TEST(new_leaves_are_flushed_only_if_absence_is_cached),
	TEST_IF(fault_that_finds_a_valid_entry_fences_the_tables_above_it, caches_absence),
	TEST_IF(old_leaf_faults_once_without_the_lock_and_keeps_its_protection,
		faults_for_accessed),
	TEST_IF(fault_sets_the_bits_that_hardware_may_leave_to_it, has_dirty_bit),
	TEST_IF(write_whose_fault_sets_the_dirty_bit_is_logged, may_fault_to_mark),
	TEST_IF(protected_leaf_denies_writes_and_is_still_harvested, has_dirty_bit),
	TEST_IF(late_write_to_a_removed_leaf_is_reported, marks_late),
	TEST_IF(late_write_to_a_split_leaf_makes_its_children_dirty, marks_late),
	TEST_IF(late_bits_do_not_keep_a_hole_from_being_filled, marks_late),
	TEST_IF(pages_that_come_back_are_maintained_again, needs_cache_maintenance),
	TEST_IF(pages_that_stay_mapped_need_no_maintenance, needs_cache_maintenance),
	END_OF_TESTS,
};
