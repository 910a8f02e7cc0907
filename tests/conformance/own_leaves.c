/* SPDX-License-Identifier: MIT */
/* The calls for a host that is built together with the engine and makes its own entries, as KVM. */
#include "model/block.h"
#include "suite.h"
#include "tree/ops.h"

static uint64_t wanted_pte;

static uint64_t make_wanted_pte(struct slat_pte_request *request, const struct slat_pte_ref *old)
{
	(void)request;
	(void)old;
	return wanted_pte;
}

static enum slat_result install(uint64_t gpa, uint64_t hpa, unsigned int level, uint64_t pte,
				struct slat_pte_ref *old)
{
	struct slat_pte_request request = {
		.gpa = gpa,
		.hpa = hpa,
		.access = SLAT_EXECUTE,
		.level = level,
		.type_bits = arch_format()->type_bits[SLAT_MEMORY_NORMAL],
		.make_pte = make_wanted_pte,
	};
	enum slat_result result;

	wanted_pte = pte;
	fill_cache(arch->levels);
	result = SHARED(slat_fault_with_pte(me->worker, &request));
	*old = request.old;
	return result;
}

static void install_leaf(unsigned int permissions)
{
	const struct slat_format *format = arch_format();
	const uint64_t leaf = slat_with_address(
		format, slat_new_leaf(format, permissions, SLAT_MEMORY_NORMAL), backing(PROBE));

	assert_ok(install(PROBE, backing(PROBE), 0, leaf, &(struct slat_pte_ref){ 0 }));
}

static void own_leaf_that_takes_a_right_away_is_flushed_and_reported(void)
{
	map(PROBE, PAGE, SLAT_READ);
	machine.count.flushes = 0;
	install_leaf(SLAT_RW);
	assert_int_equal(machine.count.flushes, 0);

	assert_true(guest_can(PROBE, SLAT_WRITE));
	install_leaf(SLAT_RX);
	assert_true(reported_dirty(PROBE));
	assert_false(guest_can(PROBE, SLAT_WRITE));
	assert_true(guest_can(PROBE, SLAT_EXECUTE));
	expect_counts(1, 0, 0);
}

/* Like KVM's for MMIO, it holds an address. It also has the flags that operations look for. */
static uint64_t marker(void)
{
	const struct slat_format *format = arch_format();
	const uint64_t flags = (format->accessed | format->dirty) & ~format->present;

	return slat_set_flags(format, slat_with_address(format, format->empty, backing(BASE)),
			      flags);
}

static uint64_t *install_marker(uint64_t gpa, unsigned int level)
{
	struct slat_pte_ref place;

	assert_ok(install(gpa, SLAT_NO_PAGE, level, marker(), &place));
	assert_int_equal(place.level, level);
	return place.ptep;
}

static void markers_map_nothing_and_only_an_unmap_removes_them(void)
{
	const uint64_t *const markers[] = { install_marker(PROBE, 0),
					    install_marker(BASE + HUGE, 1) };
	struct slat_translation found;

	assert_result(LOCKLESS(slat_lookup(machine.tree, SLAT_GPA(PROBE), &found)),
		      SLAT_NOT_MAPPED);
	assert_result(fast_fault(BASE + HUGE, SLAT_WRITE, 1), SLAT_NOT_MAPPED);
	assert_int_equal(slat_tree_count(machine.tree).leaves[0], 0);
	assert_int_equal(slat_tree_count(machine.tree).leaves[1], 0);

	assert_false(age(BASE, 2 * HUGE, SLAT_AGE_TEST_ONLY));
	assert_false(age(BASE, 2 * HUGE, 0));
	if (has_dirty_bit())
		harvest(BASE, 2 * HUGE);
	clear_dirty(BASE, 2 * HUGE);
	write_protect(BASE, 2 * HUGE);
	set_permissions(BASE, 2 * HUGE, SLAT_READ);
	split(BASE, 2 * HUGE, 0);
	merge(BASE, 2 * HUGE, SLAT_MERGE_FILL);
	assert_true(*markers[0] == marker() && *markers[1] == marker());

	/* A marker is not split: the larger one goes as a whole. */
	unmap(PROBE, HUGE);
	assert_true(*markers[0] == machine.empty && *markers[1] == machine.empty);
	assert_false(reported_accessed(PROBE) || reported_dirty_bytes());
}

static void marker_gives_way_to_a_leaf_and_no_leaf_to_a_marker(void)
{
	struct slat_pte_ref place;

	install_marker(PROBE, 0);
	install_marker(BASE + HUGE, 1);
	assert_ok(handle_fault(fault_for(PROBE, SLAT_READ, 0)));
	assert_ok(handle_fault(fault_for(PROBE + HUGE, SLAT_READ, 0)));
	assert_result(install(PROBE, SLAT_NO_PAGE, 0, marker(), &place), SLAT_OCCUPIED);
	expect_counts(2, 0, 0);
}

static void arming_protects_and_cleans_the_huge_leaves_alone(void)
{
	map(BASE, HUGE + PAGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	touch(BASE + HUGE, SLAT_WRITE);

	assert_ok(SHARED(slat_arm_huge_leaves(me->worker, SLAT_RANGE(PROBE, HUGE), 0)));
	assert_false(guest_can(BASE, SLAT_WRITE) || leaf_at(BASE).state.dirty);
	assert_int_equal(reported_dirty_bytes(), HUGE);
	assert_true(leaf_at(BASE + HUGE).state.dirty && guest_can(BASE + HUGE, SLAT_WRITE));
}

static void flush_that_is_handed_over_is_the_callers_unless_the_tree_is_retired(void)
{
	const struct slat_range probe = SLAT_RANGE(PROBE, PAGE);

	map(PROBE, PAGE, SLAT_RW);
	machine.count.flushes = 0;
	enter(MODE_SHARED);
	assert_false(slat_hand_over_flush(me->worker));
	assert_ok(slat_write_protect(me->worker, probe, 0, SLAT_DEFER_FLUSH));
	assert_true(slat_hand_over_flush(me->worker));
	slat_flush(me->worker);
	leave();
	assert_int_equal(machine.count.flushes, 0);

	machine_retire();
	enter(MODE_SHARED);
	assert_ok(slat_write_protect(me->worker, probe, 0, SLAT_DEFER_FLUSH));
	assert_false(slat_hand_over_flush(me->worker));
	leave();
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

const struct test own_leaf_tests[] = {
	TEST(own_leaf_that_takes_a_right_away_is_flushed_and_reported),
	TEST(markers_map_nothing_and_only_an_unmap_removes_them),
	TEST(marker_gives_way_to_a_leaf_and_no_leaf_to_a_marker),
	TEST(arming_protects_and_cleans_the_huge_leaves_alone),
	TEST(flush_that_is_handed_over_is_the_callers_unless_the_tree_is_retired),
	TEST(recorded_descent_is_the_walk_that_hardware_makes),
	END_OF_TESTS,
};
