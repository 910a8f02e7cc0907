/* SPDX-License-Identifier: MIT */
/* Adaptive splitting: ahead of a writer that sweeps memory, and nowhere else. */
#include "calls.h"

#define FIGURE_BLOCKS 200U

static uint64_t block_at(uint64_t block)
{
	return RAM->gpa + block * HUGE;
}

/* Returns the faults. One page stands for the block: in a scanned log, the others take none. */
static unsigned int write_block(uint64_t block)
{
	return use(block_at(block) + PAGE, SLAT_WRITE);
}

static void log_huge_leaves(uint64_t blocks, unsigned int flags)
{
	add_ram(blocks * HUGE, 1);
	prefault(BASE, blocks * HUGE, SLAT_READ);
	start_log(RAM, flags);
}

/* A character for each block from BASE on: 's' if it is split, and '.' if not. */
static void expect_split(const char *picture)
{
	for (uint64_t block = 0; picture[block]; block++)
		require((last_level(BASE + block * HUGE) == 0) == (picture[block] == 's'),
			"block %" PRIu64 " is not as in %s", block, picture);
}

static void follow_sweeps(unsigned int flags)
{
	if (flags & SLAT_LOG_SPLIT_EAGERLY)
		return;
	log_huge_leaves(16, flags);
	write_block(0);
	write_block(14);
	expect_split("s.............s.");
	write_block(1);
	expect_split("ssssss........s.");
	write_block(13);
	expect_split("ssssss...ssssss.");
	/* Blocks that were only split ahead start no sweep. */
	write_block(6);
	write_block(8);
	expect_split("sssssss.sssssss.");

	/* Nor are they logged, until they are written. */
	assert_memory_equal(fetch_log(RAM), RAM->written, words_of(RAM) * sizeof(uint64_t));
	assert_int_equal(write_block(3), !(flags & LOG_BY_BITS));
	expect_no_write_missing(RAM);
}

static void second_block_in_a_row_splits_four_more_up_or_down(void)
{
	for_each_way_to_log(follow_sweeps);
}

static void nothing_is_split_ahead_on_faults_only_or_of_an_earlier_round(void)
{
	log_huge_leaves(4, SLAT_LOG_SPLIT_ON_FAULTS);
	write_block(0);
	write_block(1);
	expect_split("ss..");

	machine_restart(machine.options);
	log_huge_leaves(4, 0);
	write_block(0);
	clear_log(RAM, fetch_log(RAM));
	write_block(1);
	expect_split("ss..");
}

static void splitting_ahead_stops_at_the_edges_of_the_slot(void)
{
	for (unsigned int down = 0; down < 2; down++) {
		machine_restart(machine.options);
		back(HOST, HOST_BYTES, 1);
		add_slot(BASE + HUGE, 3 * HUGE, HOST + HUGE, 0);
		add_slot(BASE, HUGE, HOST, 0);
		add_slot(BASE + 4 * HUGE, HUGE, HOST + 4 * HUGE, 0);
		prefault(BASE, 5 * HUGE, SLAT_READ);
		start_log(RAM, 0);
		write_block(down ? 2 : 0);
		write_block(1);
		expect_split(".sss.");
	}
}

static struct slat_range ahead_of(uint64_t gpa, uint64_t start, uint64_t bytes)
{
	struct slat_range range;

	enter(MODE_LOCKLESS);
	range = slat_ahead_of_sweep(machine.tree, SLAT_GPA(gpa), SLAT_RANGE(start, bytes));
	leave();
	return range;
}

static void guess_is_capped_and_keeps_to_whole_blocks_of_any_bounds(void)
{
	const uint64_t next = BASE + 18 * HUGE;

	add_ram(18 * HUGE, 0);
	for (uint64_t block = 0; block < 18; block++)
		write_block(block);
	assert_int_equal(ahead_of(next + 1, 0, UINT64_MAX).start.value, next + HUGE);
	assert_int_equal(ahead_of(next, 0, UINT64_MAX).bytes, 64 * HUGE);
	assert_int_equal(ahead_of(next, next - 3 * HUGE + PAGE, 32 * HUGE).bytes, 8 * HUGE);
	assert_int_equal(ahead_of(next, 0, next + 3 * HUGE - PAGE).bytes, HUGE);
	assert_int_equal(ahead_of(BASE - 1, 0, GUEST_BYTES).start.value, BASE - 65 * HUGE);

	assert_int_equal(ahead_of(next, 0, next + PAGE).bytes, 0);
	assert_int_equal(ahead_of(next, next + HUGE, HUGE).bytes, 0);
	assert_int_equal(ahead_of(next, BASE, 0).bytes, 0);
	assert_int_equal(ahead_of(next, BASE, UINT64_MAX).bytes, 0);
	assert_int_equal(ahead_of(UINT64_MAX, 0, UINT64_MAX).bytes, 0);
	assert_int_equal(ahead_of(0, 0, GUEST_BYTES).bytes, 0);
}

/* The next write that splits guesses at more blocks than there are cached tables. */
static void arrange_sweep(unsigned int flags)
{
	log_huge_leaves(20, flags);
	for (uint64_t block = 0; block < 6; block++)
		write_block(block);
	expect_split("ssssss..");
}

static void splitting_ahead_gives_up_when_memory_runs_out(void)
{
	arrange_sweep(0);
	memory.table_limit = memory.live_tables - spare_tables() + 1 + SLAT_AGENT_TABLES;
	assert_int_equal(write_block(6), 1);
	assert_true(last_level(block_at(7)) == 0 && last_level(block_at(19)) == 1);
	memory.table_limit = 0;
	write_block(19);
	expect_no_write_missing(RAM);
}

static void go_on_sweeping(void)
{
	assert_ok(vm_fault(BASE + 6 * HUGE, SLAT_WRITE));
}

/* Leaves thread 1 outside the lock, with only some of its guess split. */
static void run_into_the_split_ahead(void)
{
	arrange_sweep(SLAT_LOG_SCAN);
	machine_equip(&threads[1]);
	thread_start(&threads[1], go_on_sweeping);
	while (threads[1].mode != MODE_UNLOCKED || last_level(block_at(7)))
		assert_true(thread_run(&threads[1], 1));
	assert_int_equal(last_level(block_at(19)), 1);
}

static void restart_during_a_split_ahead(unsigned int flags)
{
	run_into_the_split_ahead();
	stop_log(RAM);
	start_log(RAM, flags);
	threads_finish();
	assert_int_equal(last_level(block_at(19)), 0);
	for (uint64_t block = 0; block < 20; block++)
		write_block(block);
	assert_memory_equal(fetch_log(RAM), RAM->written, words_of(RAM) * sizeof(uint64_t));
}

static void log_may_restart_in_any_mode_during_a_split_ahead(void)
{
	for_each_way_to_log(restart_during_a_split_ahead);
}

static void split_ahead_ends_with_its_log_or_its_slot(void)
{
	run_into_the_split_ahead();
	stop_log(RAM);
	threads_finish();
	expect_counts(0, 20, 0);

	/* The guessed range is now in a memslot whose log needs every write to fault. */
	machine_restart(machine.options);
	run_into_the_split_ahead();
	move_slot(RAM, BASE - 12 * HUGE);
	add_slot(BASE + 8 * HUGE, 12 * HUGE, HOST, 0);
	prefault(BASE + 8 * HUGE, 12 * HUGE, SLAT_READ);
	start_log(&slots[1], 0);
	threads_finish();
	expect_counts(0, 12, 0);
}

/* Figures */

static bool can_scan_many_blocks(void)
{
	return has_dirty_bit() && FIGURE_BLOCKS * (HUGE / PAGE) / 64 <= MAX_LOG_WORDS;
}

static unsigned int faults_of_a_sweep(unsigned int split, bool down)
{
	unsigned int faults = 0;

	machine_restart(machine.options);
	log_huge_leaves(FIGURE_BLOCKS, SLAT_LOG_SCAN | split);
	for (uint64_t i = 0; i < FIGURE_BLOCKS; i++)
		faults += write_block(down ? FIGURE_BLOCKS - 1 - i : i);
	assert_memory_equal(fetch_log(RAM), RAM->written, words_of(RAM) * sizeof(uint64_t));
	return faults;
}

static void adaptive_sweep_takes_a_tenth_of_the_faults(void)
{
	const unsigned int on_fault = faults_of_a_sweep(SLAT_LOG_SPLIT_ON_FAULTS, false);
	const unsigned int up = faults_of_a_sweep(0, false), down = faults_of_a_sweep(0, true);

	print_message(
		"Faults of a sweep over %u huge pages: %u on fault; adaptive %u up, %u down\n",
		FIGURE_BLOCKS, on_fault, up, down);
	assert_true(10 * up <= on_fault && 10 * down <= on_fault);
}

static int64_t tables_for_one_percent(unsigned int split, uint64_t stride)
{
	int64_t before;

	machine_restart(machine.options);
	add_ram(FIGURE_BLOCKS * HUGE, 1);
	prefault(BASE, RAM->bytes, SLAT_READ);
	before = vm_stats().counts.tables;
	start_log(RAM, SLAT_LOG_SCAN | split);
	for (uint64_t i = 0; i < FIGURE_BLOCKS / 100; i++)
		write_block(50 + i * stride);
	return vm_stats().counts.tables - before;
}

static void adaptive_sparse_writes_take_a_tenth_of_the_tables(void)
{
	const int64_t eager = tables_for_one_percent(SLAT_LOG_SPLIT_EAGERLY, 100);
	const int64_t apart = tables_for_one_percent(0, 100),
		      adjacent = tables_for_one_percent(0, 1);

	print_message("Tables with 1%% of %u huge pages written: %" PRId64
		      " eager; adaptive %" PRId64 " apart, %" PRId64 " adjacent\n",
		      FIGURE_BLOCKS, eager, apart, adjacent);
	assert_true(10 * apart <= eager && 10 * adjacent <= eager);
}

const struct test vm_splitting_tests[] = {
	TEST(second_block_in_a_row_splits_four_more_up_or_down),
	TEST(nothing_is_split_ahead_on_faults_only_or_of_an_earlier_round),
	TEST(splitting_ahead_stops_at_the_edges_of_the_slot),
	TEST(guess_is_capped_and_keeps_to_whole_blocks_of_any_bounds),
	TEST(splitting_ahead_gives_up_when_memory_runs_out),
	TEST_IF(log_may_restart_in_any_mode_during_a_split_ahead, has_dirty_bit),
	TEST_IF(split_ahead_ends_with_its_log_or_its_slot, has_dirty_bit),
	TEST_IF(adaptive_sweep_takes_a_tenth_of_the_faults, can_scan_many_blocks),
	TEST_IF(adaptive_sparse_writes_take_a_tenth_of_the_tables, can_scan_many_blocks),
	END_OF_TESTS,
};
