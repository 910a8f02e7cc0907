/* SPDX-License-Identifier: MIT */
/* Cache maintenance on arm64. The model checks it for every leaf that is written. */
#include "model/block.h"
#include "model/caches.h"
#include "suite.h"

static bool needs_cache_maintenance(void)
{
	return arch->needs_cache_maintenance;
}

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

/* Without FWB, the host would otherwise evict what its own caches held before the guest wrote. */
static void every_cacheable_leaf_is_cleaned_as_it_leaves(void)
{
	struct slat_mapping device = mapping_for(BASE + 3 * HUGE + 2 * PAGE, PAGE, SLAT_RW);
	const struct slat_range removals[] = {
		SLAT_RANGE(BASE + PAGE, 2 * PAGE),
		SLAT_RANGE(BASE + HUGE, HUGE),
		SLAT_RANGE(BASE + 2 * HUGE, HUGE),
		SLAT_RANGE(BASE + 3 * HUGE, 2 * PAGE),
	};

	device.type = SLAT_MEMORY_DEVICE;
	map_as(device);
	map_small(BASE, 2 * HUGE, SLAT_RW);
	map(BASE + 2 * HUGE, HUGE + 2 * PAGE, SLAT_READ);
	for (size_t i = 0; i < COUNT_OF(removals); i++)
		touch(removals[i].start.value, i < 2 ? SLAT_WRITE : SLAT_READ);
	clear_dirty(BASE, GIANT);
	age(BASE, GIANT, SLAT_AGE_FLUSH);

	for (size_t i = 0; i < COUNT_OF(removals); i++) {
		machine.count.maintained_bytes = 0;
		unmap(removals[i].start.value, removals[i].bytes);
		assert_int_equal(machine.count.maintained_bytes, removals[i].bytes);
	}
	/* This one is still in a TLB, so cleaning it before the flush would be too soon. */
	touch(BASE + 4 * PAGE, SLAT_WRITE);
	unmap(BASE + 4 * PAGE, PAGE);

	machine.count.maintained_bytes = 0;
	unmap(device.range.start.value, PAGE);
	assert_int_equal(machine.count.maintained_bytes, 0);
	merge(BASE, HUGE, SLAT_MERGE_DROP);
	assert_int_equal(machine.count.maintained_bytes, HUGE - 3 * PAGE);
}

static void replaced_and_torn_down_leaves_are_cleaned(void)
{
	struct slat_mapping elsewhere = mapping_for(BASE, PAGE, SLAT_RW);

	map(BASE, HUGE + PAGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	touch(BASE + HUGE, SLAT_WRITE);
	elsewhere.hpa.value += GIANT;
	machine.count.maintained_bytes = 0;
	map_as(elsewhere);
	assert_int_equal(machine.count.maintained_bytes, 2 * PAGE);

	machine.count.maintained_bytes = 0;
	machine_retire();
	tear_down();
	assert_int_equal(machine.count.maintained_bytes, HUGE + PAGE);
}

const struct test maintenance_hazards[] = {
	TEST_IF(pages_that_come_back_are_maintained_again, needs_cache_maintenance),
	TEST_IF(pages_that_stay_mapped_need_no_maintenance, needs_cache_maintenance),
	TEST_IF(every_cacheable_leaf_is_cleaned_as_it_leaves, needs_cache_maintenance),
	TEST_IF(replaced_and_torn_down_leaves_are_cleaned, needs_cache_maintenance),
	END_OF_TESTS,
};
