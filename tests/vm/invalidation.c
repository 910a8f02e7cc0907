/* SPDX-License-Identifier: MIT */
/* slat_vm_invalidate_begin() and slat_vm_invalidate_end() */
#include "calls.h"

/* More than any VM could remember one by one. */
#define MANY_INVALIDATIONS 200U

static void invalidation_unmaps_every_alias_with_one_flush(void)
{
	add_ram(HUGE, 1);
	add_slot(BASE + HUGE, 4 * PAGE, HOST + PAGE, SLAT_SLOT_READ_ONLY);
	add_slot(0, PAGE, HOST + 3 * PAGE, 0);
	use(BASE, SLAT_WRITE);
	prefault(BASE + HUGE, 4 * PAGE, SLAT_READ);
	use(BASE + HUGE + PAGE, SLAT_READ);
	use(0, SLAT_WRITE);

	machine.count.flushes = 0;
	memory.allocations = 0;
	replace_pages(HOST + 2 * PAGE, PAGE, 0);
	/* Each alias is flushed before its cache lines are cleaned. */
	assert_int_equal(machine.count.flushes, arch->needs_cache_maintenance ? 2 : 1);
	assert_int_equal(memory.allocations, 0);
	expect_unmapped(BASE + HUGE + PAGE, PAGE);
	expect_counts(4, 0, 0);
	assert_int_equal(use(BASE + 2 * PAGE, SLAT_READ) + use(BASE + HUGE + PAGE, SLAT_READ), 2);
}

static void expect_held_up(uint64_t gpa)
{
	const size_t locks = locks_taken(), look_ups = machine.count.look_ups;

	assert_result(vm_fault(gpa, SLAT_READ), SLAT_RETRY);
	assert_int_equal(locks_taken(), locks);
	assert_int_equal(machine.count.look_ups, look_ups);
}

static void open_invalidation_holds_up_only_its_range_and_takes_no_lock_for_that(void)
{
	add_ram(4 * PAGE, 0);
	begin_invalidation(HOST + PAGE, 2 * PAGE);
	expect_held_up(BASE + PAGE);
	expect_held_up(BASE + 3 * PAGE - 1);
	assert_int_equal(use(BASE, SLAT_READ) + use(BASE + 3 * PAGE, SLAT_READ), 2);

	add_slot(0, PAGE, HOST + PAGE, 0);
	expect_held_up(0);
	end_invalidation(HOST + PAGE, 2 * PAGE);
	assert_int_equal(use(BASE + PAGE, SLAT_READ), 1);
}

static void ending_one_invalidation_does_not_free_anothers_range(void)
{
	add_ram(8 * PAGE, 0);
	begin_invalidation(HOST, 2 * PAGE);
	begin_invalidation(HOST + PAGE, 2 * PAGE);
	begin_invalidation(HOST + 6 * PAGE, PAGE);
	begin_invalidation(HOST + 6 * PAGE, PAGE);
	assert_int_equal(use(BASE + 4 * PAGE, SLAT_READ), 1);

	end_invalidation(HOST, 2 * PAGE);
	end_invalidation(HOST + 6 * PAGE, PAGE);
	assert_int_equal(use(BASE, SLAT_READ), 1);
	expect_held_up(BASE + PAGE);
	expect_held_up(BASE + 6 * PAGE);
	end_invalidation(HOST + 6 * PAGE, PAGE);
	assert_int_equal(use(BASE + 6 * PAGE, SLAT_READ), 1);
	expect_held_up(BASE + 2 * PAGE);
}

static void fault_beside_an_open_invalidation_maps_the_largest_block_that_avoids_it(void)
{
	add_ram(GIANT, 2);
	begin_invalidation(HOST + PAGE, PAGE);
	use(BASE, SLAT_READ);
	use(BASE + HUGE, SLAT_READ);
	expect_counts(1, 1, 0);
	end_invalidation(HOST + PAGE, PAGE);
	use(BASE + PAGE, SLAT_READ);
	expect_counts(0, has_giant_leaves() ? 0 : 2, has_giant_leaves());
}

static void invalidations_beyond_the_exact_number_still_hold_their_pages_up(void)
{
	const uint64_t count = SLAT_EXACT_INVALIDATIONS + 4;
	/* The further ones widen their hull both ways, and the last lies inside it. */
	const uint64_t further[] = { count - 3, count - 1, count - 4, count - 2 };

	add_ram(2 * count * PAGE, 0);
	for (uint64_t i = 0; i < SLAT_EXACT_INVALIDATIONS; i++)
		begin_invalidation(HOST + 2 * i * PAGE, PAGE);
	for (size_t i = 0; i < COUNT_OF(further); i++)
		begin_invalidation(HOST + 2 * further[i] * PAGE, PAGE);
	assert_int_equal(use(BASE + (2 * (count - 4) - 1) * PAGE, SLAT_READ), 1);
	assert_int_equal(use(BASE + (2 * count - 1) * PAGE, SLAT_READ), 1);
	assert_result(slat_vm_invalidate_end(me->agent, SLAT_HVA(HOST + PAGE), PAGE),
		      SLAT_NOT_INVALIDATING);

	for (uint64_t ended = 0; ended < count; ended++) {
		for (uint64_t i = ended; i < count; i++)
			expect_held_up(BASE + 2 * i * PAGE);
		end_invalidation(HOST + 2 * ended * PAGE, PAGE);
	}
	prefault(BASE, RAM->bytes, SLAT_READ);
}

static void read_first_page(void)
{
	assert_ok(vm_fault(BASE, SLAT_READ));
}

/* Leaves a fault paused with its answer in hand, before it takes the lock. */
static void pause_after_a_look_up(void)
{
	add_ram(PAGE, 0);
	machine_equip(&threads[1]);
	thread_start(&threads[1], read_first_page);
	while (!machine.count.look_ups)
		assert_true(thread_run(&threads[1], 1));
	assert_true(thread_run(&threads[1], 1));
}

static void look_up_from_before_a_whole_invalidation_is_made_again(void)
{
	for (unsigned int later = 0; later < MANY_INVALIDATIONS; later += later < 40 ? 1 : 53) {
		machine_restart(machine.options);
		pause_after_a_look_up();
		replace_pages(HOST, PAGE, 0);
		for (unsigned int i = 0; i < later; i++)
			replace_pages(HOST + PAGE, PAGE, 0);
		threads_finish();
		assert_int_equal(machine.count.look_ups, 2);
		/* After a storm, it may be made under the lock instead of from the start. */
		assert_in_range(vm_stats().retries, !later, 1);
		assert_true(reaches(BASE, SLAT_READ));
	}
}

static struct area *slow_page;

static void answer_only_who_can_wait(uint64_t hva, unsigned int flags)
{
	(void)hva;
	slow_page->result = flags & SLAT_FIND_NO_WAIT ? SLAT_NOT_YET : SLAT_OK;
}

static void look_up_that_a_storm_has_buried_is_not_trusted(void)
{
	pause_after_a_look_up();
	slow_page = replace_pages(HOST, PAGE, 0);
	for (unsigned int i = 0; i < MANY_INVALIDATIONS; i++)
		replace_pages(HOST + PAGE, PAGE, 0);
	vm_host.before_look_up = answer_only_who_can_wait;
	threads_finish();
	assert_true(reaches(BASE, SLAT_READ));
}

static void look_up_from_before_another_pages_invalidation_is_used(void)
{
	pause_after_a_look_up();
	replace_pages(HOST + PAGE, PAGE, 0);
	threads_finish();
	assert_int_equal(machine.count.look_ups, 1);
}

static struct slot *wanderer;
static bool invalidated;

static void invalidate_all_aliases(void)
{
	replace_pages(HOST + PAGE, PAGE, 0);
	invalidated = true;
}

/* It sorts before the aliases, so each change shifts their positions. */
static void keep_changing_slots(void)
{
	for (unsigned int turn = 0; !invalidated; turn++) {
		require(turn < 1000, "the invalidation never ends");
		if (wanderer)
			delete_slot(wanderer);
		wanderer = wanderer ? NULL : add_slot(0, PAGE, HOST, 0);
		thread_wait();
	}
}

static void arrange_aliases(void)
{
	wanderer = add_slot(0, PAGE, HOST, 0);
	for (uint64_t i = 0; i < SLOT_RECORDS - 1; i++) {
		add_slot(BASE + i * PAGE, PAGE, HOST + PAGE, 0);
		use(BASE + i * PAGE, SLAT_WRITE);
	}
	machine.wants_yield = always;
	invalidated = false;
}

static void no_alias_is_left(void)
{
	expect_counts(0, 0, 0);
	assert_true(vm_stats().yields > 0);
}

static void delete_wanderer(void)
{
	delete_slot(wanderer);
}

static void delete_last_alias(void)
{
	delete_slot(&slots[SLOT_RECORDS - 1]);
}

static void move_an_alias(void)
{
	move_slot(slot_at(BASE + 2 * PAGE), BASE + HUGE);
}

static void invalidation_misses_no_alias_when_slots_change_during_its_yields(void)
{
	explore((struct race){ arrange_aliases, invalidate_all_aliases, delete_wanderer,
			       no_alias_is_left });
	explore((struct race){ arrange_aliases, invalidate_all_aliases, delete_last_alias,
			       no_alias_is_left });
	explore((struct race){ arrange_aliases, invalidate_all_aliases, move_an_alias,
			       no_alias_is_left });
}

static void invalidation_ends_though_slots_change_during_every_yield(void)
{
	arrange_aliases();
	machine_equip(&threads[1]);
	machine_equip(&threads[2]);
	thread_start(&threads[1], invalidate_all_aliases);
	thread_start(&threads[2], keep_changing_slots);
	while (!invalidated) {
		thread_run(&threads[1], 1);
		thread_run(&threads[2], UNTIL_DONE);
	}
	threads_finish();
	no_alias_is_left();
}

/* It shares the tables at its edges, which stay, so each walk of it is long enough to yield. */
#define LONG_ALIAS (BASE + PAGE)
#define LONG_BYTES (2 * HUGE - 2 * PAGE)

/* More than the first index has room for. */
static struct slat_slot *newcomers[9];
static uint64_t yields;

/* The invalidation is unlocked here, so another agent can change the slots right away. */
static void outgrow_the_index_then_keep_moving_a_slot(void)
{
	vm_host.after_leave = NULL;
	for (uint64_t i = 0; !yields && i < COUNT_OF(newcomers); i++) {
		const struct slat_slot_config config = slot_config((i + 2) * PAGE, PAGE, HOST, 0);

		assert_ok(slat_slot_add(threads[1].agent, &config, &newcomers[i]));
	}
	require(++yields < 1000, "the invalidation never ends");
	assert_ok(slat_slot_move(threads[1].agent, newcomers[0], SLAT_GPA(yields % 2 * PAGE)));
	vm_host.after_leave = outgrow_the_index_then_keep_moving_a_slot;
}

static void invalidation_ends_though_the_index_is_freed_during_yields_inside_an_alias(void)
{
	const struct slat_agent_config second = { sizeof(second), me };

	assert_ok(slat_agent_create(machine.vm, &second, &threads[1].agent));
	add_slot(LONG_ALIAS, LONG_BYTES, HOST + PAGE, 0);
	add_slot(BASE + 2 * HUGE, PAGE, HOST + 2 * PAGE, 0);
	use(LONG_ALIAS, SLAT_WRITE);
	use(LONG_ALIAS + LONG_BYTES - PAGE, SLAT_WRITE);
	use(BASE + 2 * HUGE, SLAT_WRITE);

	yields = 0;
	machine.wants_yield = always;
	vm_host.after_leave = outgrow_the_index_then_keep_moving_a_slot;
	begin_invalidation(HOST + PAGE, LONG_BYTES);
	vm_host.after_leave = NULL;
	no_alias_is_left();
	end_invalidation(HOST + PAGE, LONG_BYTES);
	for (size_t i = 0; i < COUNT_OF(newcomers); i++)
		assert_ok(slat_slot_delete(me->agent, newcomers[i]));
}

static void storm_during_a_slow_look_up(uint64_t hva, unsigned int flags)
{
	for (unsigned int i = 0; !(flags & SLAT_FIND_NO_WAIT) && i < MANY_INVALIDATIONS; i++) {
		begin_invalidation(hva + PAGE, PAGE);
		end_invalidation(hva + PAGE, PAGE);
	}
}

static void fault_gets_through_a_storm_of_other_pages_invalidations(void)
{
	add_ram(PAGE, 0);
	vm_host.before_look_up = storm_during_a_slow_look_up;
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
}

static void replace_page_during_its_look_up(uint64_t hva, unsigned int flags)
{
	(void)flags;
	require(machine.count.look_ups < 100, "the fault keeps its thread");
	replace_pages(hva, PAGE, 0);
}

static void fault_whose_page_never_stays_put_gives_its_thread_back(void)
{
	add_ram(PAGE, 0);
	vm_host.before_look_up = replace_page_during_its_look_up;
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_RETRY);
	expect_counts(0, 0, 0);
}

const struct test vm_invalidation_tests[] = {
	TEST(invalidation_unmaps_every_alias_with_one_flush),
	TEST(open_invalidation_holds_up_only_its_range_and_takes_no_lock_for_that),
	TEST(ending_one_invalidation_does_not_free_anothers_range),
	TEST(fault_beside_an_open_invalidation_maps_the_largest_block_that_avoids_it),
	TEST(invalidations_beyond_the_exact_number_still_hold_their_pages_up),
	TEST(look_up_from_before_a_whole_invalidation_is_made_again),
	TEST(look_up_that_a_storm_has_buried_is_not_trusted),
	TEST(look_up_from_before_another_pages_invalidation_is_used),
	TEST(invalidation_misses_no_alias_when_slots_change_during_its_yields),
	TEST(invalidation_ends_though_slots_change_during_every_yield),
	TEST(invalidation_ends_though_the_index_is_freed_during_yields_inside_an_alias),
	TEST(fault_gets_through_a_storm_of_other_pages_invalidations),
	TEST(fault_whose_page_never_stays_put_gives_its_thread_back),
	END_OF_TESTS,
};
