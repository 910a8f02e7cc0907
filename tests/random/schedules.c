/* SPDX-License-Identifier: MIT */
/*
 * Random operations on two threads, which change over at random steps. Every leaf maps backing(),
 * and the model's own checks do the rest: rules of change, flushes, dirty pages, counts and leaks.
 */
#include "dice.h"
#include "model/kvm.h"
#include "suite.h"

#define EPISODES 12U
#define OPERATIONS_PER_THREAD 20U

/* One block for both threads, or they would seldom meet. */
static uint64_t contested;

static uint64_t contested_page(void)
{
	uint64_t block = roll(4) ? contested : contested / GIANT * GIANT + roll(2) * HUGE;

	return block + roll(3) * PAGE;
}

static void fault_and_access(uint64_t gpa)
{
	unsigned int access = random_access();
	struct slat_fault fault = fault_for(gpa, access, roll(5) / 2);
	enum slat_result result;

	fault.flags = coin() ? SLAT_FAULT_LOGGED : 0;
	if (fault.flags && has_dirty_bit() && coin())
		fault.flags |= SLAT_FAULT_BY_DIRTY_BITS;
	result = coin() ? handle_fault(fault) : fast_fault(gpa, access, fault.max_level);
	assert_true(result <= SLAT_DENIED);
	if (coin())
		kvm_map_ahead(gpa, SLAT_RANGE(block_start(gpa, 1), 8 * PAGE), access, fault.flags);
	guest_can(gpa, access);
}

static void random_operation(void)
{
	const uint64_t gpa = contested_page();
	const unsigned int level = leaf_level_up_to(roll(3));
	const uint64_t start = block_start(gpa, level), bytes = span(level);

	switch (roll(15)) {
	case 0:
		unmap(start, bytes);
		break;
	case 1:
		map(start, bytes, SLAT_RWX);
		break;
	case 2:
	case 3:
		split(gpa, PAGE, roll(2));
		break;
	case 4:
	case 5:
		merge(gpa / GIANT * GIANT, GIANT, 1 + roll(SLAT_MERGE_DROP));
		break;
	case 6:
		merge(block_start(gpa, 1), HUGE, 1 + roll(SLAT_MERGE_DROP));
		break;
	case 7:
		write_protect(start, bytes);
		break;
	case 8:
		(has_dirty_bit() && coin() ? harvest : clear_dirty)(start, bytes);
		break;
	case 9:
		age(start, bytes, random_aging_flags());
		break;
	case 10:
		recover(1 + coin(), 1 + roll(SLAT_MERGE_LATER), SLAT_RECOVER_NO_BACKOFF);
		break;
	default:
		fault_and_access(gpa);
	}
}

static unsigned int threads_at_work;

static void work(void)
{
	for (unsigned int i = 0; next_turn(i, OPERATIONS_PER_THREAD); i++)
		random_operation();
	threads_at_work--;
}

static void sometimes_use_a_contested_page(void)
{
	uint64_t gpa = contested_page();

	if (!roll(4))
		guest_can(gpa, random_access());
}

void play_schedule(void)
{
	machine_restart((struct machine_options){
		.tells_nodes = true, .tree_flags = coin() ? SLAT_TREE_NX_HUGE_PAGES : 0 });
	maybe_use_nodes();
	contested = block_start(random_page(), 1);
	machine.wants_yield = coin;
	machine.writes_late = true;
	machine.at_each_step = sometimes_use_a_contested_page;
	for (threads_at_work = 0; threads_at_work < 2;) {
		struct thread *thread = &threads[++threads_at_work];

		machine_equip(thread);
		thread_start(thread, work);
	}
	for (size_t turn = 0; threads_at_work; turn++) {
		struct thread *thread = &threads[1 + roll(2)];

		require(turn < 1000000, "the threads wait for each other");
		thread_run(thread, 1 + roll(coin() ? 4 : 32));
	}
}

static void random_schedules_break_no_rule(void)
{
	play_episodes(play_schedule, EPISODES);
}

const struct test schedule_tests[] = {
	TEST(random_schedules_break_no_rule),
	END_OF_TESTS,
};
