/* SPDX-License-Identifier: MIT */
/* slat_unmap() */
#include "model/kvm.h"
#include "suite.h"

static int64_t tree_tables(void)
{
	expect_exact_counts();
	return slat_tree_count(machine.tree).tables;
}

static void unmap_splits_huge_leaves_at_its_edges(void)
{
	const uint64_t start = BASE + HUGE + PAGE, end = BASE + 2 * GIANT - HUGE - PAGE;

	map(BASE, 2 * GIANT, SLAT_RWX);
	touch(start, SLAT_WRITE);
	touch(end - PAGE, SLAT_WRITE);
	unmap(start, end - start);

	expect_counts(2, 2, 0);
	expect_leaves(BASE, HUGE, 1, SLAT_RWX);
	expect_leaves(start - PAGE, PAGE, 0, SLAT_RWX);
	expect_leaves(end, PAGE, 0, SLAT_RWX);
	expect_leaves(end + PAGE, HUGE, 1, SLAT_RWX);
	assert_true(reported_dirty(start) && reported_dirty(end - PAGE));
}

static void unmap_of_whole_leaves_needs_no_table(void)
{
	struct slat_range range = SLAT_RANGE(BASE + GIANT - PAGE, 2 * PAGE);

	map(BASE, GIANT + 2 * HUGE, SLAT_RWX);
	touch(BASE, SLAT_WRITE);
	touch(BASE + GIANT + HUGE - PAGE, SLAT_WRITE);
	slat_cache_trim(me->cache, 0);
	assert_ok(EXCLUSIVE(slat_unmap(me->worker, &range, SLAT_UNMAP_WHOLE_LEAVES)));

	assert_int_equal(range.bytes, 0);
	expect_counts(0, 1, 0);
	expect_leaves(BASE + GIANT + HUGE, HUGE, 1, SLAT_RWX);
	assert_int_equal(reported_dirty_bytes(), GIANT + HUGE);
}

static void unmap_frees_the_tables_that_it_covers(void)
{
	map_small(BASE, 4 * HUGE, SLAT_RW);
	unmap(BASE + PAGE, 4 * HUGE - 2 * PAGE);
	assert_int_equal(memory.freed_tables, 2);
	expect_counts(2, 0, 0);
	unmap(BASE, GIANT);
	assert_int_equal(tree_tables(), 1);
	expect_counts(0, 0, 0);
}

static void unmap_of_nothing_changes_nothing(void)
{
	map(BASE, PAGE, SLAT_RW);
	machine.count.writes = 0;
	unmap(BASE + PAGE, GUEST_BYTES - BASE - PAGE);
	unmap(0, BASE);
	assert_int_equal(machine.count.writes + machine.count.flushes, 0);
	expect_counts(1, 0, 0);
}

/* Elsewhere a removed leaf is only final, or fit to be cleaned, after its flush. */
static bool reads_leaves_before_the_flush(void)
{
	return !arch->marks_late && !arch->needs_cache_maintenance;
}

static void unmap_of_any_size_takes_one_flush(void)
{
	const uint64_t tables = 100;

	for (uint64_t i = 0; i < tables; i++)
		touch(BASE + i * HUGE + PAGE, i % 2 ? SLAT_WRITE : SLAT_READ);
	map(BASE + tables * HUGE, HUGE + PAGE, SLAT_RW);
	machine.count.flushes = 0;
	unmap(BASE + PAGE, (tables + 1) * HUGE);

	assert_int_equal(machine.count.flushes, 1);
	assert_int_equal(tree_tables(), 1);
	for (uint64_t i = 1; i < tables; i += 2)
		assert_true(reported_dirty(BASE + i * HUGE + PAGE));
}

static void emptied_tables_go_without_a_flush_of_their_own(void)
{
	const uint64_t leaves[][2] = {
		{ BASE + 3 * PAGE, PAGE },
		{ BASE + HUGE - PAGE, PAGE },
		{ BASE + HUGE, HUGE },
		{ BASE, PAGE },
	};

	for (size_t last = 0; last < COUNT_OF(leaves); last++) {
		for (size_t i = 0; i < COUNT_OF(leaves); i++)
			map(leaves[i][0], leaves[i][1], SLAT_RW);
		machine.count.flushes = 0;
		for (size_t i = 1; i <= COUNT_OF(leaves); i++) {
			const uint64_t *leaf = leaves[(last + i) % COUNT_OF(leaves)];

			expect_leaves(leaf[0], leaf[1], leaf[1] == HUGE, SLAT_RW);
			unmap(leaf[0], leaf[1]);
		}
		assert_int_equal(machine.count.flushes, COUNT_OF(leaves));
		assert_int_equal(tree_tables(), 1);
	}
}

static void invalidation_can_keep_its_tables(void)
{
	int64_t tables;

	map_small(BASE, 2 * HUGE, SLAT_RW);
	map(BASE + 2 * HUGE, HUGE, SLAT_RW);
	touch(BASE + HUGE, SLAT_WRITE);
	tables = tree_tables();
	kvm_zap(0, GUEST_BYTES, SLAT_UNMAP_KEEP_TABLES);
	expect_counts(0, 0, 0);
	assert_int_equal(tree_tables(), tables);
	assert_true(reported_dirty(BASE + HUGE));
}

static void deferred_flush_serves_tables_too(void)
{
	map_small(BASE, 2 * HUGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	machine.count.flushes = 0;
	enter(MODE_EXCLUSIVE);
	for (uint64_t gpa = BASE; gpa < BASE + 2 * HUGE; gpa += HUGE)
		assert_ok(slat_unmap(me->worker, &SLAT_RANGE(gpa, HUGE), SLAT_DEFER_FLUSH));
	assert_true(reported_dirty(BASE));
	assert_int_equal(machine.count.flushes + memory.freed_tables, 0);
	slat_flush(me->worker);
	leave();
	assert_int_equal(machine.count.flushes, 1);
	assert_int_equal(memory.freed_tables, arch->levels);
}

static void unmap_reports_exactly_the_used_pages(void)
{
	/* Leaf by leaf, and as a whole table. */
	for (uint64_t spared = 0; spared <= PAGE; spared += PAGE) {
		map_small(BASE, HUGE, SLAT_RW);
		clear_dirty(BASE, HUGE);
		age(BASE, HUGE, SLAT_AGE_FLUSH);
		forget_reports();
		for (unsigned int page = 1; page < entries_at(0); page += 7)
			touch(BASE + page * PAGE, page % 2 ? SLAT_WRITE : SLAT_READ);
		unmap(BASE + spared, HUGE - spared);

		for (unsigned int page = 0; page < entries_at(0); page++) {
			assert_int_equal(reported_accessed(BASE + page * PAGE), page % 7 == 1);
			assert_int_equal(reported_dirty(BASE + page * PAGE), page % 14 == 1);
		}
	}
}

static void unmapped_tables_wait_for_a_late_grace_period(void)
{
	/* More tables than one batch holds. */
	const uint64_t bytes = 70 * HUGE;

	map_small(BASE, bytes, SLAT_RW);
	touch(BASE + bytes - PAGE, SLAT_WRITE);
	hold_grace_periods(true);
	unmap(BASE, bytes);
	assert_true(reported_dirty(BASE + bytes - PAGE));
	assert_int_equal(memory.freed_tables, 0);
	hold_grace_periods(false);
	assert_true(memory.freed_tables >= 70);
	expect_counts(0, 0, 0);
}

static void grace_period_may_end_after_the_tree_is_destroyed(void)
{
	map_small(BASE, 2 * HUGE, SLAT_RW);
	hold_grace_periods(true);
	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	machine_retire();
	assert_ok(SHARED(slat_teardown(me->worker, 0)));
	machine_destroy_tree();
	assert_true(memory.live_tables > 1);
	hold_grace_periods(false);
	assert_int_equal(memory.live_tables + memory.live_handles, 0);
}

const struct test unmap_tests[] = {
	TEST(unmap_splits_huge_leaves_at_its_edges),
	TEST_IF(unmap_of_whole_leaves_needs_no_table, has_giant_leaves),
	TEST(unmap_frees_the_tables_that_it_covers),
	TEST(unmap_of_nothing_changes_nothing),
	TEST_IF(unmap_of_any_size_takes_one_flush, reads_leaves_before_the_flush),
	TEST(emptied_tables_go_without_a_flush_of_their_own),
	TEST_IF(deferred_flush_serves_tables_too, reads_leaves_before_the_flush),
	TEST(invalidation_can_keep_its_tables),
	TEST(unmap_reports_exactly_the_used_pages),
	TEST(unmapped_tables_wait_for_a_late_grace_period),
	TEST(grace_period_may_end_after_the_tree_is_destroyed),
	END_OF_TESTS,
};
