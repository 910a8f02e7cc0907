/* SPDX-License-Identifier: MIT */
/*
 * Faults and merges against changes to slots, logs and host pages. Each play ends in the model's
 * own checks, which hold every leaf against the slots and the host's pages as they are by then.
 */
#include "parts.h"

#define ELSEWHERE (BASE + HUGE)

static unsigned int log_flags;

static void fault_once(unsigned int access)
{
	enum slat_result result = vm_fault(TARGET, access);

	assert_true(result == SLAT_OK || result == SLAT_RETRY || result == SLAT_MMIO ||
		    (result == SLAT_DENIED && RAM->next_flags));
	reaches(TARGET, access);
}

static void write_fault(void)
{
	fault_once(SLAT_WRITE);
}

static void fetch_fault(void)
{
	fault_once(SLAT_EXECUTE);
}

static void arrange_hole(void)
{
	add_ram(HUGE, 1);
}

static void delete_ram(void)
{
	delete_slot(RAM);
}

static void nothing_is_mapped(void)
{
	expect_counts(0, 0, 0);
}

static void fault_leaves_nothing_of_a_slot_that_was_deleted(void)
{
	explore_both_ways(
		(struct race){ arrange_hole, write_fault, delete_ram, nothing_is_mapped });
}

static void replace_ram(void)
{
	delete_slot(RAM);
	/* Memory that is in no slot needs no invalidation, and its addresses may be used again. */
	back(HOST, HUGE, 1);
	add_slot(BASE, HUGE, HOST, 0);
}

static void target_can_be_written(void)
{
	assert_true(use(TARGET, SLAT_WRITE) <= 1);
}

static void fault_uses_no_page_of_a_slot_that_moved_or_was_replaced(void)
{
	explore_both_ways(
		(struct race){ arrange_hole, write_fault, shift_ram, target_can_be_written });
	explore((struct race){ arrange_hole, write_fault, replace_ram, target_can_be_written });
}

static void target_cannot_be_written(void)
{
	assert_false(reaches(TARGET, SLAT_WRITE));
	assert_result(vm_fault(TARGET, SLAT_WRITE), SLAT_DENIED);
}

static void arrange_mapped_page(void)
{
	add_ram(4 * PAGE, 0);
	use(TARGET, SLAT_WRITE);
	machine.at_each_step = write_if_possible;
}

/* The log has come and gone, so the page is protected and yet not logged. */
static void arrange_protected_page(void)
{
	arrange_mapped_page();
	start_log(RAM, 0);
	stop_log(RAM);
}

static void fault_grants_no_write_in_a_slot_that_became_read_only(void)
{
	explore((struct race){ arrange_hole, write_fault, make_read_only,
			       target_cannot_be_written });
	explore_both_ways((struct race){ arrange_protected_page, write_fault, make_read_only,
					 target_cannot_be_written });
}

static void start_ram_log(void)
{
	start_log(RAM, log_flags);
}

/* Also after one more write, which a leaf that escaped protection would let through. */
static void no_write_is_missing(void)
{
	expect_no_write_missing(RAM);
	use(RAM->gpa + PAGE, SLAT_WRITE);
	use(RAM->gpa + 2 * PAGE, SLAT_WRITE);
	expect_no_write_missing(RAM);
}

static struct race logged_race;

static void explore_with_flags(unsigned int flags)
{
	log_flags = flags;
	if (!(flags & SLAT_LOG_SPLIT_EAGERLY) || exhaustive)
		explore_both_ways(logged_race);
}

static void explore_each_way_to_log(struct race race)
{
	logged_race = race;
	for_each_way_to_log(explore_with_flags);
}

static void fault_maps_no_unlogged_leaf_once_a_log_has_started(void)
{
	explore_each_way_to_log(
		(struct race){ arrange_hole, write_fault, start_ram_log, no_write_is_missing });
}

static void lockless_fault_beside_a_log_start_loses_no_write(void)
{
	explore_each_way_to_log((struct race){ arrange_protected_page, write_fault, start_ram_log,
					       no_write_is_missing });
}

/* Protected, whichever way it is logged, and in the log. */
static void arrange_marked_page(void)
{
	arrange_protected_page();
	start_ram_log();
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(TARGET), 1));
}

static void arrange_writable_logged_page(void)
{
	arrange_marked_page();
	use(TARGET, SLAT_WRITE);
}

static void lockless_fault_beside_a_clear_loses_no_write(void)
{
	explore_each_way_to_log(
		(struct race){ arrange_marked_page, write_fault, copy_round, no_write_is_missing });
	explore_each_way_to_log((struct race){ arrange_writable_logged_page, write_fault,
					       copy_round, no_write_is_missing });
}

static void arrange_logged_page(void)
{
	arrange_protected_page();
	start_ram_log();
}

/* The move waits for the fault, so it takes a third thread to map the new place under it. */
static void fault_into_the_new_place(unsigned int flags)
{
	bool paused = true;

	log_flags = flags;
	for (size_t step = 1; paused; step++) {
		machine_restart(machine.options);
		arrange_logged_page();
		/* A neighbour keeps the table that the fault is heading for. */
		add_slot(BASE + HUGE - PAGE, PAGE, HOST + HUGE, 0);
		use(BASE + HUGE - PAGE, SLAT_READ);
		machine_equip(&threads[1]);
		machine_equip(&threads[2]);
		thread_start(&threads[1], write_fault);
		thread_start(&threads[2], shift_ram);
		paused = thread_run(&threads[1], step);
		thread_run(&threads[2], UNTIL_DONE);
		fault_once(SLAT_READ);
		threads_finish();
		machine.at_each_step = NULL;
		no_write_is_missing();
	}
}

static void lockless_fault_beside_a_move_loses_no_write(void)
{
	explore_each_way_to_log(
		(struct race){ arrange_logged_page, write_fault, shift_ram, no_write_is_missing });
	for_each_way_to_log(fault_into_the_new_place);
}

static void stop_ram_log(void)
{
	stop_log(RAM);
}

static void lockless_fault_touches_no_log_that_was_freed(void)
{
	log_flags = 0;
	explore((struct race){ arrange_logged_page, write_fault, stop_ram_log,
			       target_can_be_written });
	explore((struct race){ arrange_logged_page, write_fault, delete_ram, nothing_is_mapped });
}

/* No step lies between finding a log and setting its bit, so this watches the memory instead. */
static void log_outlives_the_critical_sections_that_could_see_it(void)
{
	size_t handles;

	log_flags = 0;
	arrange_logged_page();
	machine_equip(&threads[1]);
	handles = memory.live_handles;
	enter(MODE_LOCKLESS);
	thread_start(&threads[1], stop_ram_log);
	thread_run(&threads[1], UNTIL_DONE);
	assert_int_equal(memory.live_handles, handles);
	leave();
	threads_finish();
	assert_int_equal(memory.live_handles, handles - 1);
}

static void fault_maps_no_page_that_the_host_has_replaced(void)
{
	explore_both_ways(
		(struct race){ arrange_hole, write_fault, replace_target, target_can_be_written });
}

static void arrange_logged_hole(void)
{
	arrange_hole();
	start_log(RAM, 0);
}

static void begin_invalidating_neighbour(void)
{
	begin_invalidation(HOST + 2 * PAGE, PAGE);
}

static void replace_neighbour(void)
{
	replace_pages(HOST + 2 * PAGE, PAGE, 0);
}

static void neighbour_is_not_mapped(void)
{
	expect_unmapped(BASE + 2 * PAGE, PAGE);
	assert_true(use(TARGET, SLAT_EXECUTE) <= 1);
	expect_unmapped(BASE + 2 * PAGE, PAGE);
}

static void filling_fault_does_not_map_a_neighbour_that_is_invalidated(void)
{
	for (unsigned int ends = 0; ends < 2; ends++) {
		void (*invalidate)(void) = ends ? replace_neighbour : begin_invalidating_neighbour;

		explore((struct race){ arrange_logged_hole, write_fault, invalidate,
				       neighbour_is_not_mapped });
		use_nx_rule();
		explore((struct race){ arrange_hole, fetch_fault, invalidate,
				       neighbour_is_not_mapped });
	}
}

static void arrange_split_block(void)
{
	arrange_logged_hole();
	use(TARGET, SLAT_WRITE);
}

static void start_log_again(void)
{
	/* Until the stop has begun, the log is simply still there. */
	while (RAM->logging)
		thread_wait();
	start_log(RAM, 0);
}

static void merge_leaves_no_writable_huge_leaf_in_a_slot_that_is_logged_again(void)
{
	explore((struct race){ arrange_split_block, stop_ram_log, start_log_again,
			       no_write_is_missing });
}

static void merge_puts_no_leaf_over_a_page_that_is_invalidated(void)
{
	explore_both_ways((struct race){ arrange_split_block, stop_ram_log,
					 begin_invalidating_neighbour, neighbour_is_not_mapped });
	explore((struct race){ arrange_split_block, stop_ram_log, replace_neighbour,
			       neighbour_is_not_mapped });
}

static void add_one_slot(void)
{
	add_slot(ELSEWHERE, PAGE, HOST, 0);
}

static void move_ram_away(void)
{
	move_slot(RAM, 0);
}

static void both_changes_hold(void)
{
	assert_int_equal(use(0, SLAT_READ) + use(ELSEWHERE, SLAT_READ), 2);
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_MMIO);
}

static void changes_to_two_slots_at_once_both_hold(void)
{
	explore_both_ways(
		(struct race){ arrange_hole, add_one_slot, move_ram_away, both_changes_hold });
}

/* The change has passed the first page by its first yield, and reaches the last one after it. */
static void use_both_ends(uint64_t last)
{
	write_fault();
	assert_int_not_equal(vm_fault(BASE + last, SLAT_WRITE), SLAT_OCCUPIED);
	replace_pages(HOST + last - HUGE, PAGE, 0);
	reaches(BASE + last - HUGE, SLAT_READ);
}

static void change_that_yields_lets_no_fault_in_and_no_invalidation_miss(void)
{
	void (*const changes[])(void) = { delete_ram, move_ram_away, make_read_only, make_device };
	const uint64_t last = (entries_at(0) > 512 ? 4 * HUGE : 2048 * PAGE) - PAGE;

	for (size_t i = 0; i < COUNT_OF(changes) - !has_memory_types(); i++) {
		uint64_t yields = 0;

		machine_restart(machine.options);
		add_ram(last + PAGE, 1);
		/* A huge leaf at the end, which no lockless fault can make writable. */
		use(BASE + last, SLAT_READ);
		start_log(RAM, 0);
		for (uint64_t offset = 0; offset + HUGE <= last; offset += HUGE)
			prefault(BASE + offset, PAGE, SLAT_WRITE);
		machine.wants_yield = always;
		machine_equip(&threads[1]);
		thread_start(&threads[1], changes[i]);
		while (thread_run(&threads[1], 1)) {
			if (threads[1].mode != MODE_UNLOCKED || vm_stats().yields == yields)
				continue;
			/* It must not take a change that is half done for damage. */
			if (!yields)
				expect_checker_passes();
			use_both_ends(last);
			yields = vm_stats().yields;
		}
		threads_finish();
		assert_true(yields > 0);
	}
}

/* Small host pages, so that the target is still a hole after a fault on its neighbour. */
static void arrange_two_holes(void)
{
	add_ram(4 * PAGE, 0);
}

/* The second fault finds the slot remembered, and takes the short way. */
static void fault_twice(void)
{
	enum slat_result result = vm_fault(BASE + 2 * PAGE, SLAT_READ);

	assert_true(result == SLAT_OK || result == SLAT_RETRY || result == SLAT_MMIO);
	write_fault();
}

static void fault_in_a_remembered_slot_sees_every_change(void)
{
	const struct race races[] = {
		{ arrange_two_holes, fault_twice, delete_ram, nothing_is_mapped },
		{ arrange_two_holes, fault_twice, shift_ram, target_can_be_written },
		{ arrange_two_holes, fault_twice, replace_target, target_can_be_written },
		{ arrange_two_holes, fault_twice, make_read_only, target_cannot_be_written },
		{ arrange_two_holes, fault_twice, start_ram_log, no_write_is_missing },
	};

	log_flags = 0;
	for (size_t i = 0; i < COUNT_OF(races); i++)
		explore(races[i]);
}

const struct test vm_race_tests[] = {
	TEST(fault_leaves_nothing_of_a_slot_that_was_deleted),
	TEST(fault_uses_no_page_of_a_slot_that_moved_or_was_replaced),
	TEST(fault_grants_no_write_in_a_slot_that_became_read_only),
	TEST(fault_maps_no_unlogged_leaf_once_a_log_has_started),
	TEST(fault_in_a_remembered_slot_sees_every_change),
	TEST(lockless_fault_beside_a_log_start_loses_no_write),
	TEST(lockless_fault_beside_a_clear_loses_no_write),
	TEST(lockless_fault_beside_a_move_loses_no_write),
	TEST(lockless_fault_touches_no_log_that_was_freed),
	TEST(log_outlives_the_critical_sections_that_could_see_it),
	TEST(fault_maps_no_page_that_the_host_has_replaced),
	TEST(filling_fault_does_not_map_a_neighbour_that_is_invalidated),
	TEST(merge_leaves_no_writable_huge_leaf_in_a_slot_that_is_logged_again),
	TEST(merge_puts_no_leaf_over_a_page_that_is_invalidated),
	TEST(changes_to_two_slots_at_once_both_hold),
	TEST(change_that_yields_lets_no_fault_in_and_no_invalidation_miss),
	END_OF_TESTS,
};
