/* SPDX-License-Identifier: MIT */
/* Threads on the block host, in a pool of the worst-case size: none may ever run out. */
#include <sched.h>

#include "block_guest.h"

#define FAULTERS 3U
#define BLOCKS 6U
#define ROUNDS 8U

enum {
	INVALIDATOR = FAULTERS,
	CHANGER,
	CPUS
};

static struct slat_block *block;
static struct slat_range ram;
static atomic_bool stopping;
static atomic_ulong faults;

static uint64_t far(void)
{
	return 2 * far_away();
}

static void *fault_and_look_up(void *number)
{
	size_t cpu = (uintptr_t)number;

	for (start_racing(cpu); !stopping; sched_yield()) {
		uint64_t hva = roll(ram.bytes), gpa = hva + roll(2) * far();
		struct slat_translation leaf;
		enum slat_result result =
			slat_vm_fault(slat_block_agent(block, cpu), SLAT_GPA(gpa), SLAT_WRITE);

		require(result == SLAT_OK || result == SLAT_MMIO || result == SLAT_RETRY, "%s",
			slat_result_text(result));
		atomic_fetch_add_explicit(&faults, result == SLAT_OK, memory_order_relaxed);

		slat_block_enter(block, cpu, SLAT_LOCKLESS);
		if (slat_lookup(slat_vm_tree(slat_block_vm(block)), SLAT_GPA(gpa), &leaf) ==
		    SLAT_OK)
			assert_int_equal(leaf.hpa.value, RAM_HPA + hva);
		slat_block_leave(block, cpu);
	}
	return NULL;
}

static void *invalidate_blocks(void *unused)
{
	struct slat_agent *agent = slat_block_agent(block, INVALIDATOR);

	for (start_racing(INVALIDATOR); !stopping; sleep_us(100)) {
		struct slat_hva start = SLAT_HVA(roll(BLOCKS) * span(1));

		invalidate_range(agent, start, span(1));
	}
	return unused;
}

static void let_others_fault(void)
{
	for (unsigned long goal = faults + 3UL * BLOCKS; faults < goal;)
		sched_yield();
}

static void racing_cpus_never_exhaust_the_worst_case_pool(void)
{
	struct slat_block_config config;
	struct block_guest guest;
	pthread_t threads[CHANGER];
	struct slat_agent *agent;
	struct slat_slot *slot;

	ram = SLAT_RANGE(0, BLOCKS * span(1));
	config = planned_config(&ram, 1, CPUS);
	guest = start_block_guest(&config);
	block = guest.block;
	agent = slat_block_agent(block, CHANGER);
	slot = add_slot(agent, ram, 0, 0);

	stopping = false;
	for (uintptr_t cpu = 0; cpu < CHANGER; cpu++)
		threads[cpu] = start_thread(cpu < FAULTERS ? fault_and_look_up : invalidate_blocks,
					    (void *)cpu);
	for (uint64_t round = 1; round <= ROUNDS * setting("SLAT_TEST_SCALE", 1); round++) {
		assert_ok(slat_log_start(agent, slot, round & 2 ? SLAT_LOG_SPLIT_EAGERLY : 0));
		let_others_fault();
		assert_ok(slat_slot_move(agent, slot, SLAT_GPA(round % 2 * far())));
		let_others_fault();
		assert_ok(slat_log_stop(agent, slot));
	}
	stopping = true;
	for (size_t cpu = 0; cpu < CHANGER; cpu++)
		pthread_join(threads[cpu], NULL);
	stop_block_guest(guest);
}

const struct host_test block_races[] = {
	ON_EACH_FORMAT(racing_cpus_never_exhaust_the_worst_case_pool),
	END_OF_TESTS,
};
