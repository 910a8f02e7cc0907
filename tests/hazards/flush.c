/* SPDX-License-Identifier: MIT */
/* What must be flushed, when, and how narrowly. */
#include "model/block.h"
#include "suite.h"

static void cache_probe_in_a_long_range(void)
{
	for (unsigned int block = 0; block < 3; block++)
		map(BASE + block * HUGE, 2 * PAGE, SLAT_RW);
	touch(PROBE, SLAT_WRITE);
	machine.wants_yield = always;
}

static void unmap_the_range(void)
{
	unmap(BASE, 3 * HUGE);
}

static void invalidate_probe(void)
{
	take_page_back(PROBE);
	assert_false(guest_can(PROBE, SLAT_READ));
}

static void range_is_gone(void)
{
	assert_true(machine.count.yields > 0 && reported_dirty(PROBE));
	expect_counts(0, 0, 0);
}

static void unmap_flushes_before_it_yields_to_an_invalidation(void)
{
	explore((struct race){ cache_probe_in_a_long_range, unmap_the_range, invalidate_probe,
			       range_is_gone });
}

static void operation_that_runs_out_of_tables_flushes_what_it_changed(void)
{
	for (int removes = 0; removes < 2; removes++) {
		struct slat_range range = SLAT_RANGE(BASE, HUGE + PAGE);

		map(BASE, 2 * HUGE, SLAT_RW);
		touch(BASE, SLAT_WRITE);
		slat_cache_trim(me->cache, 0);
		assert_result(
			EXCLUSIVE(removes ? slat_unmap(me->worker, &range, 0)
					  : slat_set_permissions(me->worker, &range, SLAT_READ, 0)),
			SLAT_NO_TABLES);
		assert_int_equal(range.start.value, BASE + HUGE);
		assert_int_equal(range.bytes, PAGE);
		assert_false(guest_can(BASE, SLAT_WRITE));
		expect_leaves(BASE + HUGE, HUGE, 1, SLAT_RW);
	}
}

static void walk_cache_does_not_lead_into_a_reused_table(void)
{
	for (unsigned int level = 1; level < arch->levels; level++) {
		const uint64_t start = block_start(BASE, level);

		machine_restart(machine.options);
		map(PROBE, PAGE, SLAT_RW);
		touch(PROBE, SLAT_READ);
		slat_cache_trim(me->cache, 0);
		unmap(start, span(level));
		assert_int_equal(memory.freed_tables >= level, true);
		assert_true(machine.last_flush.tables);
		assert_int_equal(machine.last_flush.leaf_level, SLAT_ANY_LEVEL);

		/* The same indices in the same pages, for other addresses. */
		map(PROBE + span(arch->levels - 1), PAGE, SLAT_RW);
		assert_false(guest_can(PROBE, SLAT_READ));
	}
}

static void removed_leaf_is_flushed_at_its_own_level(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		machine_restart(machine.options);
		/* Its neighbour keeps the table. */
		map(BASE, span(level), SLAT_RW);
		map(BASE + span(level), span(level), SLAT_RW);
		touch(BASE + span(level) - PAGE, SLAT_WRITE);
		unmap(BASE, span(level));
		assert_false(guest_can(BASE + span(level) - PAGE, SLAT_READ));
		assert_false(machine.last_flush.tables);
		assert_int_equal(machine.last_flush.leaf_level,
				 arch->break_before_make ? level : SLAT_ANY_LEVEL);
	}
}

static void flush_of_one_page_reaches_the_huge_translation_it_came_from(void)
{
	map(BASE, GIANT, SLAT_RW);
	touch(PROBE, SLAT_WRITE);
	split(PROBE, PAGE, 0);
	unmap(PROBE, PAGE);
	assert_false(guest_can(PROBE, SLAT_READ));
}

static void change_to_one_page_of_a_huge_leaf_flushes_all_its_pieces(void)
{
	struct slat_range page = SLAT_RANGE(PROBE, PAGE);
	uint64_t hpa;

	map(BASE, HUGE, SLAT_RW);
	assert_true(guest_access(SPLINTERING_CPU, BASE, SLAT_WRITE, &hpa));
	write_protect(PROBE, PAGE);
	assert_false(guest_access(SPLINTERING_CPU, BASE, SLAT_WRITE, &hpa));
	assert_true(guest_access(SPLINTERING_CPU, BASE, SLAT_READ, &hpa));
	assert_ok(EXCLUSIVE(slat_unmap(me->worker, &page, SLAT_UNMAP_WHOLE_LEAVES)));
	assert_false(guest_access(SPLINTERING_CPU, BASE, SLAT_READ, &hpa));
}

static void map_does_not_overtake_a_deferred_flush(void)
{
	struct slat_range block = SLAT_RANGE(BASE, HUGE);
	struct slat_mapping elsewhere = mapping_for(BASE, HUGE, SLAT_RW);
	uint64_t hpa = 0;

	map(BASE, HUGE, SLAT_RW);
	touch(PROBE, SLAT_READ);
	elsewhere.hpa.value += HUGE;
	/* The unmap takes every table above the leaf along. */
	fill_cache(arch->levels - 1);
	enter(MODE_EXCLUSIVE);
	assert_ok(slat_unmap(me->worker, &block, SLAT_DEFER_FLUSH));
	assert_ok(slat_map(me->worker, &elsewhere, SLAT_DEFER_FLUSH));
	assert_true(guest_access(0, PROBE, SLAT_READ, &hpa));
	assert_int_equal(hpa, backing(PROBE + HUGE));
	slat_flush(me->worker);
	leave();
}

static size_t retries_in_the_gap;

/* The model fails if this ever caches two sizes for one address. */
static void read_both_ends(void)
{
	guest_can(BASE, SLAT_READ);
	guest_can(BASE + HUGE - PAGE, SLAT_READ);
}

static void cache_small_translations(void)
{
	map_small(BASE, HUGE, SLAT_RWX);
	read_both_ends();
	machine.count = (struct machine_counters){ 0 };
	machine.at_each_step = read_both_ends;
}

static void merge_then_split(void)
{
	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	expect_leaves(BASE, HUGE, 1, SLAT_RWX);
	split(BASE, HUGE, 0);
}

static void fault_without_retrying(void)
{
	struct slat_fault fault = fault_for(PROBE, SLAT_READ, 0);
	struct slat_translation translation;
	enum slat_result result;

	fill_cache(1);
	enter(MODE_SHARED);
	result = slat_fault(me->worker, &fault);
	if (result == SLAT_RETRY) {
		retries_in_the_gap++;
		assert_result(slat_fast_fault(me->worker, fault.gpa, SLAT_READ, 0), SLAT_RETRY);
		assert_result(slat_lookup(machine.tree, fault.gpa, &translation), SLAT_RETRY);
	} else {
		assert_result(result, SLAT_SPURIOUS);
	}
	leave();
}

static void each_change_took_a_break_a_flush_and_a_make(void)
{
	assert_int_equal(machine.count.writes, 4);
	assert_int_equal(machine.count.flushes, 2);
	expect_leaves(BASE, HUGE, 0, SLAT_RWX);
}

static void size_changes_break_before_they_make(void)
{
	retries_in_the_gap = 0;
	explore((struct race){ cache_small_translations, merge_then_split, fault_without_retrying,
			       each_change_took_a_break_a_flush_and_a_make });
	assert_true(retries_in_the_gap >= 2);
}

static void split_by_a_fault_at_the_last_page_spares_the_next_leaf(void)
{
	map(BASE, 2 * HUGE, SLAT_RWX);
	write_protect(BASE, HUGE);
	touch(BASE, SLAT_READ);
	touch(BASE + HUGE, SLAT_READ);
	machine.policy.logging = true;
	machine.count.flushes = 0;
	assert_int_equal(touch(BASE + HUGE - PAGE, SLAT_WRITE), 1);

	expect_counts(leaves_per_table(0), 1, 0);
	assert_int_equal(machine.count.flushes, arch->break_before_make);
	if (arch->break_before_make) {
		assert_int_equal(machine.last_flush.range.start.value, BASE);
		assert_int_equal(machine.last_flush.range.bytes, HUGE);
	}
}

const struct test flush_hazards[] = {
	TEST(unmap_flushes_before_it_yields_to_an_invalidation),
	TEST(operation_that_runs_out_of_tables_flushes_what_it_changed),
	TEST(walk_cache_does_not_lead_into_a_reused_table),
	TEST(removed_leaf_is_flushed_at_its_own_level),
	TEST(flush_of_one_page_reaches_the_huge_translation_it_came_from),
	TEST(change_to_one_page_of_a_huge_leaf_flushes_all_its_pieces),
	TEST(map_does_not_overtake_a_deferred_flush),
	TEST_IF(size_changes_break_before_they_make, breaks_before_make),
	TEST(split_by_a_fault_at_the_last_page_spares_the_next_leaf),
	END_OF_TESTS,
};
