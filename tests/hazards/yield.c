/* SPDX-License-Identifier: MIT */
/* Long operations give the lock up often, lose nothing by it, and still finish. */
#include "suite.h"

/* A table is detached in one step, even if it is larger. */
#define YIELD_ENTRIES (entries_at(0) > 512 ? entries_at(0) : 512)
/* Four blocks of small leaves and two huge ones on x86; no fewer blocks or pages elsewhere. */
#define SMALL_BYTES (entries_at(0) > 512 ? 4 * HUGE : 2048 * PAGE)
#define ALL_BYTES (SMALL_BYTES + 2 * HUGE)
/* Both ends lie inside a table or a leaf. */
#define START (BASE + PAGE)
#define BYTES (ALL_BYTES - 2 * PAGE)

static void arrange_mixed_leaves(void)
{
	map(BASE, ALL_BYTES, SLAT_RWX);
	split(BASE, SMALL_BYTES, 0);
	clear_dirty(BASE, ALL_BYTES);
	for (uint64_t offset = PAGE; offset < ALL_BYTES; offset += SMALL_BYTES / 8 - PAGE)
		touch(BASE + offset, SLAT_WRITE);
	forget_reports();
	machine.count = (struct machine_counters){ 0 };
}

static void do_unmap(void)
{
	unmap(START, BYTES);
}

static void do_write_protect(void)
{
	write_protect(START, BYTES);
}

static void do_clear_dirty(void)
{
	clear_dirty(START, BYTES);
}

static void do_split(void)
{
	split(START, BYTES, 0);
}

static void do_merge(void)
{
	merge(START, BYTES, SLAT_MERGE_IF_FULL);
}

static void do_set_permissions(void)
{
	set_permissions(START, BYTES, SLAT_READ);
}

static void do_map(void)
{
	map(START, BYTES, SLAT_RX);
}

static void do_age(void)
{
	age(START, BYTES, SLAT_AGE_FLUSH);
}

static void (*const operations[])(void) = {
	do_unmap, do_write_protect,   do_clear_dirty, do_split,
	do_merge, do_set_permissions, do_age,	      do_map,
};

static size_t chosen_offer;

static bool at_chosen_offer(void)
{
	return machine.count.yield_offers == chosen_offer;
}

static uint64_t outcome_with_yield_at(void (*operation)(void), size_t offer)
{
	machine_restart(machine.options);
	arrange_mixed_leaves();
	chosen_offer = offer;
	machine.wants_yield = at_chosen_offer;
	operation();
	assert_int_equal(machine.count.yields, offer != 0);
	return tree_fingerprint() + reported_dirty_bytes();
}

static void yield_at_any_step_gives_the_same_tree(void)
{
	for (size_t i = 0; i < COUNT_OF(operations); i++) {
		uint64_t undisturbed = outcome_with_yield_at(operations[i], 0);
		size_t offers = machine.count.yield_offers;

		require(offers, "operation %zu never offered to yield", i);
		for (size_t offer = 1; offer <= offers; offer++)
			require(outcome_with_yield_at(operations[i], offer) == undisturbed,
				"operation %zu was changed by a yield at offer %zu", i, offer);
	}
}

static void operations_that_always_yield_to_each_other_finish(void)
{
	const size_t entries = ALL_BYTES / PAGE;

	for (size_t i = 0; i < COUNT_OF(operations); i++) {
		machine_restart(machine.options);
		machine_equip(&threads[1]);
		machine_equip(&threads[2]);
		arrange_mixed_leaves();
		machine.wants_yield = always;
		thread_start(&threads[1], operations[i]);
		thread_start(&threads[2], operations[(i + 1) % COUNT_OF(operations)]);
		threads_finish();
		assert_in_range(machine.count.yields, 1, entries / 4);
		assert_in_range(machine.count.reads, 1, 4 * entries);
	}
}

static void no_yield_flag_keeps_the_lock(void)
{
	struct slat_range range = SLAT_RANGE(START, BYTES);
	struct slat_mapping mapping = mapping_for(START, BYTES, SLAT_RW);

	arrange_mixed_leaves();
	fill_cache(8);
	machine.wants_yield = always;
	enter(MODE_EXCLUSIVE);
	assert_ok(slat_clear_dirty(me->worker, range, SLAT_NO_YIELD));
	assert_ok(slat_map(me->worker, &mapping, SLAT_NO_YIELD));
	assert_ok(slat_merge(me->worker, range, NULL, SLAT_NO_YIELD));
	assert_ok(slat_unmap(me->worker, &range, SLAT_NO_YIELD));
	leave();
	assert_int_equal(machine.count.yields, 0);
}

static int64_t leaves_at_last_offer;
static size_t turns_with_the_lock;

static void note_progress(void)
{
	int64_t leaves = slat_tree_count(machine.tree).leaves[0];

	assert_in_range(leaves_at_last_offer - leaves, 0, YIELD_ENTRIES);
	leaves_at_last_offer = leaves;
}

static bool note_progress_and_yield_if_wanted(void)
{
	note_progress();
	return lock_is_wanted();
}

static void tear_down_and_note_it(void)
{
	tear_down();
	note_progress();
}

static void keep_wanting_the_lock(void)
{
	while (slat_tree_count(machine.tree).leaves[0]) {
		enter(MODE_EXCLUSIVE);
		turns_with_the_lock++;
		leave();
		me->wants_lock = true;
		thread_wait();
	}
	me->wants_lock = false;
}

static void teardown_of_many_leaves_keeps_offering_the_lock(void)
{
	const uint64_t bytes = GIANT > SMALL_BYTES ? GIANT : SMALL_BYTES;

	map_small(BASE, bytes, SLAT_RW);
	machine_equip(&threads[1]);
	machine_retire();
	leaves_at_last_offer = (int64_t)(bytes / PAGE);
	turns_with_the_lock = 0;
	machine.count = (struct machine_counters){ 0 };
	machine.wants_yield = note_progress_and_yield_if_wanted;

	thread_start(&threads[1], tear_down_and_note_it);
	thread_start(&threads[2], keep_wanting_the_lock);
	assert_true(thread_run(&threads[1], 1));
	thread_run(&threads[2], UNTIL_DONE);
	threads_finish();

	expect_counts(0, 0, 0);
	assert_true(turns_with_the_lock >= bytes / PAGE / YIELD_ENTRIES - 1);
	/* The walk's own entries, and those of one table that it detaches. */
	assert_in_range(machine.count.most_reads_between_offers, 1,
			2 * (YIELD_ENTRIES + arch->levels));
}

static void map_offers_to_yield_between_the_tables_that_it_replaces(void)
{
	map_small(BASE, 4 * HUGE, SLAT_RW);
	machine.count.yield_offers = 0;
	map(BASE, 4 * HUGE, SLAT_RW);
	assert_true(machine.count.yield_offers >= 3);
}

static struct slat_mapping contested;

static void map_in_one_call(void)
{
	assert_ok(EXCLUSIVE(slat_map(me->worker, &contested, 0)));
}

static void keep_unmapping_the_next_block(void)
{
	for (; contested.range.bytes; thread_wait()) {
		struct slat_range block =
			SLAT_RANGE(block_start(contested.range.start.value, 1), HUGE);

		require(machine.count.yields <= 2 * SMALL_BYTES / HUGE + SMALL_BYTES / PAGE / 512,
			"the map gets nowhere");
		assert_ok(EXCLUSIVE(slat_unmap(me->worker, &block, SLAT_NO_YIELD)));
	}
}

static void map_advances_though_its_block_is_unmapped_at_every_yield(void)
{
	/* Out of step with the host's pages, so that each block needs a table. */
	contested = mapping_for(BASE, SMALL_BYTES, SLAT_RWX);
	contested.hpa.value += PAGE;
	machine_equip(&threads[1]);
	machine_equip(&threads[2]);
	assert_ok(
		slat_cache_fill(threads[1].cache,
				4 * SMALL_BYTES / HUGE + SMALL_BYTES / PAGE / 512 + arch->levels));
	machine.wants_yield = always;

	thread_start(&threads[1], map_in_one_call);
	thread_start(&threads[2], keep_unmapping_the_next_block);
	threads_finish();
	assert_true(machine.count.yields > 0);
	/* A large table takes several steps, and only the last one's pages are left. */
	assert_int_equal(mapped_bytes(SLAT_RANGE(BASE, SMALL_BYTES)),
			 SMALL_BYTES / YIELD_ENTRIES * 512);
}

const struct test yield_hazards[] = {
	TEST(yield_at_any_step_gives_the_same_tree),
	TEST(operations_that_always_yield_to_each_other_finish),
	TEST(no_yield_flag_keeps_the_lock),
	TEST(teardown_of_many_leaves_keeps_offering_the_lock),
	TEST(map_offers_to_yield_between_the_tables_that_it_replaces),
	TEST(map_advances_though_its_block_is_unmapped_at_every_yield),
	END_OF_TESTS,
};
