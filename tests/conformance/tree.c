/* SPDX-License-Identifier: MIT */
/* Trees and workers, from creation to teardown; look-up; deferred flushes. */
#include "suite.h"

static enum slat_result lookup(uint64_t gpa, struct slat_translation *translation)
{
	return LOCKLESS(slat_lookup(machine.tree, SLAT_GPA(gpa), translation));
}

static void new_tree_is_one_empty_table(void)
{
	struct slat_translation translation;

	expect_counts(0, 0, 0);
	assert_int_equal(slat_tree_count(machine.tree).tables, 1);
	assert_result(lookup(0, &translation), SLAT_NOT_MAPPED);
	assert_result(lookup(GUEST_BYTES - 1, &translation), SLAT_NOT_MAPPED);
	assert_false(guest_can(BASE, SLAT_READ));
}

static void lookup_finds_the_very_byte_at_each_level(void)
{
	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		uint64_t start = BASE + span(level), last = start + span(level) - 1;
		struct slat_translation found;

		map(start, span(level), SLAT_RX);
		assert_ok(lookup(last, &found));
		assert_int_equal(found.hpa.value, backing(last));
		assert_int_equal(found.level, level);
		assert_int_equal(arch->decode(found.entry, level).address, backing(start));
		assert_int_equal(slat_format_decode(arch_format(), found.entry).granted, SLAT_RX);
		assert_result(lookup(start - 1, &found), SLAT_NOT_MAPPED);
		assert_result(lookup(last + 1, &found), SLAT_NOT_MAPPED);
	}
}

static void creation_leaks_nothing_whichever_allocation_fails(void)
{
	struct slat_tree_config config = { sizeof(config), arch_format(), &machine.host, 0, 0 };
	struct slat_worker_config worker_config = { .size = sizeof(worker_config) };
	struct memory before = memory;
	struct slat_worker *worker;
	struct slat_tree *tree;
	size_t failing = 0;

	for (;;) {
		memory.fail_in = ++failing;
		if (slat_tree_create(&config, &tree) != SLAT_NO_MEMORY)
			break;
		assert_int_equal(memory.live_handles, before.live_handles);
		assert_int_equal(memory.live_tables, before.live_tables);
	}
	assert_true(failing > 2 && memory.fail_in == 1);
	assert_result(slat_worker_create(tree, &worker_config, &worker), SLAT_NO_MEMORY);
	assert_ok(slat_tree_destroy(tree));
}

static void tree_in_use_is_not_destroyed(void)
{
	struct slat_worker_config config = { sizeof(config), me->cache, me };

	assert_ok(slat_tree_destroy(NULL));
	assert_result(slat_tree_destroy(machine.tree), SLAT_IN_USE);
	map(BASE, PAGE, SLAT_RW);
	slat_worker_destroy(me->worker);
	assert_result(slat_tree_destroy(machine.tree), SLAT_IN_USE);
	assert_ok(slat_worker_create(machine.tree, &config, &me->worker));
	assert_true(guest_can(BASE, SLAT_READ));
}

static void destroyed_tree_outlives_a_lockless_walk(void)
{
	struct slat_tree *tree = machine.tree;
	struct slat_translation translation;

	machine_retire();
	enter(MODE_LOCKLESS);
	machine_destroy_tree();
	assert_result(slat_lookup(tree, SLAT_GPA(BASE), &translation), SLAT_NOT_MAPPED);
	assert_int_equal(memory.live_tables, 1);
	leave();
	assert_int_equal(memory.live_tables, 0);
}

static void counts_survive_the_worker_that_made_them(void)
{
	struct slat_worker_config config = { .size = sizeof(config), .caller = me };
	struct slat_fault fault = fault_for(BASE + 2 * GIANT, SLAT_READ, 0);

	map(BASE, HUGE + PAGE, SLAT_RW);
	slat_worker_destroy(me->worker);
	assert_ok(slat_worker_create(machine.tree, &config, &me->worker));
	expect_counts(1, 1, 0);

	/* This worker has no cache. */
	assert_result(SHARED(slat_fault(me->worker, &fault)), SLAT_NO_TABLES);
	unmap(BASE, HUGE);
	expect_counts(1, 0, 0);
}

static void teardown_removes_and_reports_everything(void)
{
	const uint64_t pages[] = { 0, BASE, BASE + HUGE, BASE + GIANT, GUEST_BYTES - PAGE };

	map(0, PAGE, SLAT_RW);
	map(GUEST_BYTES - PAGE, PAGE, SLAT_RW);
	map_small(BASE, HUGE, SLAT_RW);
	map(BASE + HUGE, HUGE, SLAT_RW);
	map(BASE + GIANT, GIANT, SLAT_RW);
	clear_dirty(0, GUEST_BYTES);
	forget_reports();
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		touch(pages[i], SLAT_WRITE);

	assert_result(SHARED(slat_teardown(me->worker, 0)), SLAT_NOT_RETIRED);
	machine_retire();
	assert_ok(SHARED(slat_teardown(me->worker, 0)));
	expect_counts(0, 0, 0);
	assert_int_equal(slat_tree_count(machine.tree).tables, 1);
	assert_int_equal(reported_dirty_bytes(), 3 * PAGE + HUGE + span(arch->max_leaf_level));
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		assert_true(reported_dirty(pages[i]) && reported_accessed(pages[i]));
}

static void retired_tree_takes_no_new_entries(void)
{
	struct slat_mapping mapping = mapping_for(BASE + PAGE, PAGE, SLAT_RW);

	touch(BASE, SLAT_READ);
	touch(BASE + 2 * PAGE, SLAT_READ);
	machine_retire();
	assert_result(handle_fault(fault_for(BASE + PAGE, SLAT_READ, 0)), SLAT_RETIRED);
	assert_result(EXCLUSIVE(slat_map(me->worker, &mapping, 0)), SLAT_RETIRED);
	assert_result(SHARED(slat_merge(me->worker, SLAT_RANGE(BASE, HUGE), NULL, 0)),
		      SLAT_RETIRED);
	expect_counts(2, 0, 0);
}

static void deferred_calls_share_one_flush(void)
{
	const unsigned int flags = SLAT_DEFER_FLUSH | SLAT_NO_YIELD;
	struct slat_range page = SLAT_RANGE(BASE + 2 * HUGE, PAGE);

	map_small(BASE, 3 * HUGE, SLAT_RW);
	for (unsigned int i = 0; i < 3; i++)
		touch(BASE + i * HUGE, SLAT_WRITE);
	machine.count.flushes = 0;

	enter(MODE_EXCLUSIVE);
	assert_ok(slat_clear_dirty_mask(me->worker, SLAT_GPA(BASE + HUGE), 1, SLAT_DEFER_FLUSH));
	assert_ok(slat_write_protect(me->worker, SLAT_RANGE(BASE, PAGE), 0, flags));
	assert_ok(slat_unmap(me->worker, &page, flags));
	/* A page is flushed before its cache lines are cleaned. */
	assert_int_equal(machine.count.flushes, arch->needs_cache_maintenance);
	slat_flush(me->worker);
	slat_flush(me->worker);
	assert_int_equal(machine.count.flushes, 1);
	leave();
	assert_false(guest_can(BASE, SLAT_WRITE));
	assert_false(guest_can(BASE + 2 * HUGE, SLAT_READ));
}

static void exclusive_embedder_needs_no_optional_callback(void)
{
	machine_restart((struct machine_options){ .exclusive_only = true, .minimal_host = true });
	map_small(BASE, 3 * HUGE, SLAT_RW);
	touch(BASE, SLAT_WRITE);
	touch(BASE + HUGE, SLAT_WRITE);
	clear_dirty(BASE, HUGE);
	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	unmap(BASE + HUGE, HUGE);
	assert_int_equal(memory.freed_tables, 2);
	expect_counts(leaves_per_table(0), 1, 0);
}

const struct test tree_tests[] = {
	TEST(new_tree_is_one_empty_table),
	TEST(lookup_finds_the_very_byte_at_each_level),
	TEST(creation_leaks_nothing_whichever_allocation_fails),
	TEST(tree_in_use_is_not_destroyed),
	TEST(destroyed_tree_outlives_a_lockless_walk),
	TEST(counts_survive_the_worker_that_made_them),
	TEST(teardown_removes_and_reports_everything),
	TEST(retired_tree_takes_no_new_entries),
	TEST(deferred_calls_share_one_flush),
	TEST(exclusive_embedder_needs_no_optional_callback),
	END_OF_TESTS,
};
