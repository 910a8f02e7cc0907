/* SPDX-License-Identifier: MIT */
/* slat_harvest(), and the faults and splits that leave base pages writable for it. */
#include "suite.h"

#define BY_DIRTY_BITS (SLAT_FAULT_LOGGED | SLAT_FAULT_BY_DIRTY_BITS)

static enum slat_result try_harvest(uint64_t gpa, uint64_t bytes, unsigned int flags)
{
	return SHARED(slat_harvest(me->worker, SLAT_RANGE(gpa, bytes), flags));
}

/* Returns the bytes that were reported dirty. */
static uint64_t harvest_anew(uint64_t gpa, uint64_t bytes)
{
	forget_reports();
	machine.count = (struct machine_counters){ 0 };
	harvest(gpa, bytes);
	return reported_dirty_bytes();
}

static void write_pages(uint64_t first, uint64_t end, uint64_t stride)
{
	for (uint64_t page = first; page < end; page += stride)
		assert_true(guest_can(BASE + page * PAGE, SLAT_WRITE));
}

static void harvest_takes_exactly_what_was_written_with_one_flush(void)
{
	/* Whole groups, pairs, and leaves on their own are each taken in another way. */
	const uint64_t patterns[][3] = {
		{ 0, 200, 1 }, { 1, 131, 1 }, { 0, 200, 2 }, { 63, 65, 1 }
	};

	map_small(BASE, 200 * PAGE, SLAT_RW);
	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		const uint64_t first = patterns[i][0], end = patterns[i][1],
			       stride = patterns[i][2];

		touch(BASE + 199 * PAGE, SLAT_READ);
		write_pages(first, end, stride);
		assert_int_equal(harvest_anew(0, GUEST_BYTES), (end - first) / stride * PAGE);
		assert_int_equal(machine.count.flushes, 1);
		for (uint64_t page = first; page < end; page += stride)
			assert_true(reported_dirty(BASE + page * PAGE));
		expect_leaves(BASE, 200 * PAGE, 0, SLAT_RW);

		assert_int_equal(harvest_anew(0, GUEST_BYTES), 0);
		assert_int_equal(machine.count.flushes + machine.count.writes, 0);
	}
}

static void harvest_keeps_to_its_range(void)
{
	const uint64_t edges[] = { 0, 1, 66, 131, 132, 200 };

	map_small(BASE, 200 * PAGE, SLAT_RW);
	write_pages(0, 200, 1);
	for (size_t i = 1; i < COUNT_OF(edges); i++) {
		const uint64_t start = BASE + edges[i - 1] * PAGE, end = BASE + edges[i] * PAGE;

		assert_int_equal(harvest_anew(start, end - start), end - start);
		assert_true(reported_dirty(start) && reported_dirty(end - PAGE));
		assert_int_equal(machine.last_flush.range.start.value, start);
		assert_int_equal(machine.last_flush.range.bytes, end - start);
	}
}

static void harvest_passes_a_full_group_on_to_holes_and_clean_leaves(void)
{
	map_small(BASE, 66 * PAGE, SLAT_RW);
	write_pages(0, 65, 1);
	assert_int_equal(harvest_anew(BASE, 256 * PAGE), 65 * PAGE);
	expect_counts(66, 0, 0);
}

static void harvest_takes_leaves_that_are_protected_read_only_or_old(void)
{
	map_small(BASE, 3 * PAGE, SLAT_RW);
	write_pages(0, 3, 1);
	write_protect(BASE, PAGE);
	set_permissions(BASE + PAGE, PAGE, SLAT_READ);
	age(BASE + 2 * PAGE, PAGE, 0);

	assert_int_equal(harvest_anew(BASE, HUGE), 3 * PAGE);
	assert_int_equal(harvest_anew(BASE, HUGE), 0);
	expect_leaves(BASE, 2 * PAGE, 0, SLAT_READ);
	assert_false(leaf_at(BASE + 2 * PAGE).state.accessed);
}

static void dirty_huge_leaf_is_taken_and_flushed_whole(void)
{
	uint64_t hpa;

	map(BASE, HUGE, SLAT_RW);
	for (unsigned int round = 0; round < 2; round++) {
		assert_true(guest_access(SPLINTERING_CPU, BASE + HUGE - PAGE, SLAT_WRITE, &hpa));
		assert_int_equal(harvest_anew(BASE, PAGE), HUGE);
	}
	expect_leaves(BASE, HUGE, 1, SLAT_RW);
}

static void clean_huge_leaf_costs_one_read(void)
{
	size_t reads_for_one;

	map(BASE, 4 * HUGE, SLAT_RW);
	write_protect(BASE, 4 * HUGE);
	harvest_anew(BASE, HUGE);
	reads_for_one = machine.count.reads;
	assert_int_equal(harvest_anew(BASE, 4 * HUGE), 0);
	assert_int_equal(machine.count.reads, reads_for_one + 3);
	assert_int_equal(machine.count.writes + machine.count.flushes, 0);
	expect_leaves(BASE, 4 * HUGE, 1, SLAT_READ);
}

/* At each yield, the model checks that nothing stale is cached. */
static void harvest_yields_unless_told_not_to(void)
{
	const uint64_t pages = 2048;

	map_small(BASE, pages * PAGE, SLAT_RW);
	machine.wants_yield = always;
	write_pages(0, pages, 128);
	assert_int_equal(harvest_anew(BASE, pages * PAGE), pages / 128 * PAGE);
	assert_true(machine.count.yields >= pages / 512 - 1);

	write_pages(0, pages, 128);
	machine.count = (struct machine_counters){ 0 };
	enter(MODE_SHARED);
	assert_ok(slat_harvest(me->worker, SLAT_RANGE(BASE, pages * PAGE),
			       SLAT_NO_YIELD | SLAT_DEFER_FLUSH));
	assert_int_equal(machine.count.yields + machine.count.flushes, 0);
	slat_flush(me->worker);
	leave();
	assert_int_equal(machine.count.flushes, 1);
}

static void logged_fault(uint64_t gpa, unsigned int access, unsigned int permissions)
{
	struct slat_fault fault = fault_for(gpa, access, arch->max_leaf_level);

	fault.flags = BY_DIRTY_BITS;
	fault.permissions = permissions;
	assert_ok(handle_fault(fault));
}

static void expect_only_base_pages_writable(unsigned int level)
{
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
	if (level > 1)
		expect_leaves(BASE + HUGE, GIANT - HUGE, 1, SLAT_RX);
}

static void fault_fills_a_hole_with_clean_writable_pages(void)
{
	for (unsigned int access = SLAT_READ; access <= SLAT_EXECUTE; access <<= 1) {
		/* With no table there, a read would map a huge leaf. */
		logged_fault(BASE, SLAT_WRITE, SLAT_RWX);
		unmap(BASE, 2 * PAGE);
		logged_fault(BASE + PAGE, access, SLAT_RWX);
		expect_only_base_pages_writable(arch->max_leaf_level);
		assert_int_equal(harvest_anew(0, GUEST_BYTES), access == SLAT_WRITE ? PAGE : 0);
		unmap(0, GUEST_BYTES);
	}
	map(BASE, PAGE, SLAT_RX);
	logged_fault(BASE + PAGE, SLAT_READ, SLAT_RX);
	expect_leaves(BASE, HUGE, 0, SLAT_RX);
}

static enum slat_result split_by_dirty_bits(uint64_t gpa, uint64_t bytes)
{
	struct slat_range range = SLAT_RANGE(gpa, bytes);

	fill_cache(arch->levels);
	return SHARED(slat_split(me->worker, &range, 0, SLAT_SPLIT_BY_DIRTY_BITS));
}

static void split_unprotects_base_pages_and_no_others(void)
{
	const unsigned int level = arch->max_leaf_level;

	for (unsigned int by_fault = 0; by_fault < 2; by_fault++) {
		map(BASE, span(level), SLAT_RWX);
		write_protect(BASE, span(level));
		if (by_fault)
			logged_fault(BASE + PAGE, SLAT_WRITE, SLAT_RWX);
		else
			assert_ok(split_by_dirty_bits(BASE, PAGE));
		expect_only_base_pages_writable(level);
		assert_int_equal(harvest_anew(0, GUEST_BYTES),
				 by_fault && may_fault_to_mark() ? PAGE : 0);
		write_pages(1, 2, 1);
		assert_int_equal(harvest_anew(0, GUEST_BYTES), PAGE);
	}
}

static void split_grants_no_write_and_keeps_age_and_dirt(void)
{
	map(BASE, HUGE, SLAT_RX);
	assert_ok(split_by_dirty_bits(BASE, PAGE));
	expect_leaves(BASE, HUGE, 0, SLAT_RX);

	map(BASE, HUGE, SLAT_RWX);
	write_pages(1, 2, 1);
	write_protect(BASE, HUGE);
	age(BASE, HUGE, SLAT_AGE_FLUSH);
	assert_ok(split_by_dirty_bits(BASE, PAGE));
	assert_false(leaf_at(BASE + PAGE).state.accessed);
	assert_int_equal(harvest_anew(BASE, HUGE), HUGE);
}

static void bad_harvests_are_refused(void)
{
	struct slat_fault fault = fault_for(BASE + HUGE, SLAT_READ, 0);
	uint64_t before;

	map(BASE, HUGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	before = tree_fingerprint();
	assert_result(try_harvest(BASE, 0, 0), SLAT_EMPTY_RANGE);
	assert_result(try_harvest(BASE + 1, PAGE, 0), SLAT_MISALIGNED);
	assert_result(try_harvest(BASE, -PAGE, 0), SLAT_RANGE_WRAPS);
	assert_result(try_harvest(BASE, GUEST_BYTES, 0), SLAT_GPA_TOO_LARGE);
	assert_result(try_harvest(BASE, PAGE, SLAT_SPLIT_BY_DIRTY_BITS), SLAT_BAD_FLAGS);
	fault.flags = SLAT_FAULT_BY_DIRTY_BITS;
	assert_result(handle_fault(fault), SLAT_BAD_FLAGS);

	if (!has_dirty_bit()) {
		fault.flags = BY_DIRTY_BITS;
		assert_result(handle_fault(fault), SLAT_NO_DIRTY_BIT);
		assert_result(split_by_dirty_bits(BASE, PAGE), SLAT_NO_DIRTY_BIT);
		assert_result(try_harvest(BASE, HUGE, 0), SLAT_NO_DIRTY_BIT);
	}
	assert_int_equal(tree_fingerprint(), before);
}

const struct test harvest_tests[] = {
	TEST_IF(harvest_takes_exactly_what_was_written_with_one_flush, has_dirty_bit),
	TEST_IF(harvest_keeps_to_its_range, has_dirty_bit),
	TEST_IF(harvest_passes_a_full_group_on_to_holes_and_clean_leaves, has_dirty_bit),
	TEST_IF(harvest_takes_leaves_that_are_protected_read_only_or_old, has_dirty_bit),
	TEST_IF(dirty_huge_leaf_is_taken_and_flushed_whole, has_dirty_bit),
	TEST_IF(clean_huge_leaf_costs_one_read, has_dirty_bit),
	TEST_IF(harvest_yields_unless_told_not_to, has_dirty_bit),
	TEST_IF(fault_fills_a_hole_with_clean_writable_pages, has_dirty_bit),
	TEST_IF(split_unprotects_base_pages_and_no_others, has_dirty_bit),
	TEST_IF(split_grants_no_write_and_keeps_age_and_dirt, has_dirty_bit),
	TEST(bad_harvests_are_refused),
	END_OF_TESTS,
};
