/* SPDX-License-Identifier: MIT */
/* Accessed and dirty bits that hardware faults for, sets late, or takes as a permission. */
#include "model/block.h"
#include "vm/calls.h"

static bool marks_late(void)
{
	return arch->marks_late;
}

static bool faults_for_accessed(void)
{
	return arch->faulting_bit != 0;
}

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
		/* Its neighbour keeps the table. */
		map(BASE, span(level), SLAT_RW);
		map(BASE + span(level), span(level), SLAT_READ);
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
	map(BASE + HUGE - PAGE, PAGE, SLAT_RX);
	machine.writes_late = true;
	unmap(PROBE, PAGE);
	assert_int_not_equal(*last_entry(PROBE, &(unsigned int){ 0 }), machine.empty);
	expect_checker_passes();

	fault.flags = SLAT_FAULT_LOGGED;
	assert_ok(handle_fault(fault));
	expect_leaves(BASE, HUGE, 0, SLAT_RX);
}

const struct test bit_hazards[] = {
	TEST_IF(old_leaf_faults_once_without_the_lock_and_keeps_its_protection,
		faults_for_accessed),
	TEST_IF(fault_sets_the_bits_that_hardware_may_leave_to_it, has_dirty_bit),
	TEST_IF(write_whose_fault_sets_the_dirty_bit_is_logged, may_fault_to_mark),
	TEST_IF(protected_leaf_denies_writes_and_is_still_harvested, has_dirty_bit),
	TEST_IF(late_write_to_a_removed_leaf_is_reported, marks_late),
	TEST_IF(late_write_to_a_split_leaf_makes_its_children_dirty, marks_late),
	TEST_IF(late_bits_do_not_keep_a_hole_from_being_filled, marks_late),
	END_OF_TESTS,
};
