/* SPDX-License-Identifier: MIT */
/* The contracts of src/seam.h that hold on every format, called as the KVM port calls them. */
#include "model/block.h"
#include "model/kvm.h"
#include "suite.h"

static void fetch_with(unsigned int permissions)
{
	assert_ok(kvm_fault((struct kvm_fault){ PROBE, SLAT_EXECUTE, 0, permissions, 0 }));
}

static void own_leaf_that_takes_a_right_away_is_flushed_and_reported(void)
{
	map(PROBE, PAGE, SLAT_READ);
	machine.count.flushes = 0;
	fetch_with(SLAT_RW);
	assert_int_equal(machine.count.flushes, 0);

	assert_true(guest_can(PROBE, SLAT_WRITE));
	fetch_with(SLAT_RX);
	assert_true(reported_dirty(PROBE));
	assert_false(guest_can(PROBE, SLAT_WRITE));
	assert_true(guest_can(PROBE, SLAT_EXECUTE));
	expect_counts(1, 0, 0);
}

static enum slat_result mmio_fault(uint64_t gpa, unsigned int level)
{
	return kvm_fault((struct kvm_fault){ gpa, SLAT_READ, level, 0, 0 });
}

static const uint64_t *install_mmio_spte(uint64_t gpa, unsigned int level)
{
	assert_ok(mmio_fault(gpa, level));
	assert_int_equal(last_level(gpa), level);
	return last_entry(gpa, &level);
}

static void mmio_sptes_map_nothing_and_only_a_zap_removes_them(void)
{
	const uint64_t *const sptes[] = { install_mmio_spte(PROBE, 0),
					  install_mmio_spte(BASE + HUGE, 1) };
	const enum slat_log_way way =
		has_dirty_bit() ? SLAT_LOG_WAY_DIRTY_BITS : SLAT_LOG_WAY_FAULTS;
	struct slat_translation found;

	assert_result(LOCKLESS(slat_lookup(machine.tree, SLAT_GPA(PROBE), &found)),
		      SLAT_NOT_MAPPED);
	assert_result(fast_fault(BASE + HUGE, SLAT_WRITE, 1), SLAT_NOT_MAPPED);
	assert_int_equal(slat_tree_count(machine.tree).leaves[0], 0);
	assert_int_equal(slat_tree_count(machine.tree).leaves[1], 0);

	assert_false(age(BASE, 2 * HUGE, SLAT_AGE_TEST_ONLY));
	assert_false(kvm_age(BASE, 2 * HUGE) || kvm_age(PROBE, PAGE));
	if (has_dirty_bit())
		kvm_scan(BASE, 2 * HUGE);
	kvm_start_log(BASE, 2 * HUGE, way);
	kvm_start_log(BASE, 2 * HUGE, SLAT_LOG_WAY_FAULTS);
	kvm_clear_log(BASE, BITS(2, 0), way);
	assert_false(kvm_track_writes(PROBE, 0));
	set_permissions(BASE, 2 * HUGE, SLAT_READ);
	kvm_split(BASE, 2 * HUGE, way);
	merge(BASE, 2 * HUGE, SLAT_MERGE_FILL);
	assert_true(*sptes[0] == mmio_spte() && *sptes[1] == mmio_spte());

	/* None is split: the larger one goes as a whole. */
	kvm_zap(PROBE, HUGE, 0);
	assert_true(*sptes[0] == machine.empty && *sptes[1] == machine.empty);
	assert_false(reported_accessed(PROBE) || reported_dirty_bytes());
}

static void mmio_spte_gives_way_to_a_leaf_and_no_leaf_to_one(void)
{
	install_mmio_spte(PROBE, 0);
	install_mmio_spte(BASE + HUGE, 1);
	assert_ok(kvm_fault((struct kvm_fault){ PROBE, SLAT_READ, 0, SLAT_RWX, 0 }));
	assert_ok(kvm_fault((struct kvm_fault){ PROBE + HUGE, SLAT_READ, 0, SLAT_RWX, 0 }));
	assert_result(mmio_fault(PROBE, 0), SLAT_OCCUPIED);
	expect_counts(2, 0, 0);
}

static void arming_protects_and_cleans_the_huge_leaves_alone(void)
{
	struct slat_worker worker;

	map(BASE, HUGE + PAGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	touch(BASE + HUGE, SLAT_WRITE);

	kvm_begin(&worker, MODE_EXCLUSIVE);
	assert_ok(slat_arm_huge_leaves_of(&worker, SLAT_GPA(BASE + HUGE - PAGE), BITS(1, 0)));
	kvm_end(&worker);
	assert_false(guest_can(BASE, SLAT_WRITE) || leaf_at(BASE).state.dirty);
	assert_int_equal(reported_dirty_bytes(), HUGE);
	assert_true(leaf_at(BASE + HUGE).state.dirty && guest_can(BASE + HUGE, SLAT_WRITE));
}

static void flush_that_is_handed_over_is_the_callers_unless_the_tree_is_retired(void)
{
	const struct slat_range probe = SLAT_RANGE(PROBE, PAGE);
	struct slat_worker worker;

	map(PROBE, PAGE, SLAT_RW);
	machine.count.flushes = 0;
	kvm_begin(&worker, MODE_SHARED);
	assert_int_equal(kvm_leave_root(&worker), SLAT_OWES_NO_FLUSH);
	assert_ok(slat_arm_log(&worker, probe, SLAT_LOG_WAY_FAULTS));
	assert_true(slat_worker_owes_flush(&worker));
	assert_int_equal(kvm_leave_root(&worker), SLAT_OWES_FLUSH);
	slat_flush(&worker);
	assert_int_equal(machine.count.flushes, 0);
	kvm_end(&worker);

	machine_retire();
	kvm_begin(&worker, MODE_SHARED);
	assert_ok(slat_arm_log(&worker, probe, SLAT_LOG_WAY_FAULTS));
	assert_int_equal(kvm_leave_root(&worker), SLAT_OWES_NO_FLUSH);
	kvm_end(&worker);
}

static void recorded_descent_is_the_walk_that_hardware_makes(void)
{
	const uint64_t places[] = { PROBE, BASE + HUGE, BASE + HUGE + PAGE, BASE + 2 * HUGE, 0 };

	map(BASE, HUGE + PAGE, SLAT_RW);
	for (const uint64_t *gpa = places; gpa < places + COUNT_OF(places); gpa++) {
		uint64_t entries[SLAT_MAX_LEVELS] = { 0 };
		unsigned int lowest;

		enter(MODE_LOCKLESS);
		lowest = slat_record_walk(machine.tree, *gpa, entries);
		leave();
		assert_int_equal(lowest, last_level(*gpa));
		for (unsigned int level = lowest; level < arch->levels; level++)
			assert_int_equal(entries[level],
					 table_at(*gpa, level)->entries[index_at(*gpa, level)]);
	}
}

const struct test seam_tests[] = {
	TEST(own_leaf_that_takes_a_right_away_is_flushed_and_reported),
	TEST(mmio_sptes_map_nothing_and_only_a_zap_removes_them),
	TEST(mmio_spte_gives_way_to_a_leaf_and_no_leaf_to_one),
	TEST(arming_protects_and_cleans_the_huge_leaves_alone),
	TEST(flush_that_is_handed_over_is_the_callers_unless_the_tree_is_retired),
	TEST(recorded_descent_is_the_walk_that_hardware_makes),
	END_OF_TESTS,
};
