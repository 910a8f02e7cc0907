/* SPDX-License-Identifier: MIT */
/*
 * Two vCPUs each write to their half of an empty guest.
 *
 * They meet at short intervals. Otherwise one would run alone while the other was descheduled. That
 * is faster than sharing the lock's cache line, so the best pass would be the most disturbed one.
 */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "fail.h"
#include "machine.h"
#include "rows/row.h"

#define PAGES_BETWEEN_MEETINGS 4096UL
#define SPINS_BEFORE_YIELDING (1U << 14)

struct pair {
	struct guest *guest;
	pthread_t second_thread;
	struct task second_task;
	unsigned long arrivals;
};

static void meet(struct pair *pair)
{
	unsigned long arrival = __atomic_fetch_add(&pair->arrivals, 1, __ATOMIC_ACQ_REL);
	unsigned long everyone = arrival - arrival % VCPUS + VCPUS;
	unsigned int spins = 0;

	while (__atomic_load_n(&pair->arrivals, __ATOMIC_ACQUIRE) < everyone) {
		cpu_relax();
		if (++spins % SPINS_BEFORE_YIELDING == 0)
			sched_yield();
	}
}

static void fault_in_half(struct pair *pair, unsigned int vcpu)
{
	const struct guest *guest = pair->guest;
	uint64_t half = guest->pages / VCPUS;

	for (uint64_t done = 0; done < half; done += PAGES_BETWEEN_MEETINGS) {
		uint64_t left = half - done;

		meet(pair);
		guest->side->fault(guest->vm, vcpu, vcpu * half + done,
				   left < PAGES_BETWEEN_MEETINGS ? left : PAGES_BETWEEN_MEETINGS,
				   LEAF_4K);
	}
}

static void *second_vcpu(void *argument)
{
	struct pair *pair = argument;

	machine_pin_as(1);
	meet(pair);
	fault_in_half(pair, 1);
	pair->second_task = this_task;
	meet(pair);
	return NULL;
}

static void prepare(struct guest *guest)
{
	struct pair *pair = allocate_or_fail(1, sizeof(*pair));
	int error;

	guest->data = pair;
	pair->guest = guest;
	error = pthread_create(&pair->second_thread, NULL, second_vcpu, pair);
	if (error)
		fail("cannot start a thread: %s", strerror(error));
	meet(pair);
}

static void run(struct guest *guest)
{
	struct pair *pair = guest->data;

	fault_in_half(pair, 0);
	meet(pair);
	task_absorb(&pair->second_task);
}

static void check(struct guest *guest)
{
	const struct pair *pair = guest->data;

	pthread_join(pair->second_thread, NULL);
	check_faulted_in(guest);
}

const struct row fault_2_threads_row = {
	.name = "fault_2_threads",
	/* The library's time here is mostly that of KVM's rwlock, so it has no floor. */
	.module_floor = 1.5,
	.module_is_atomic = true,
	.has_threads = true,
	.prepare = prepare,
	.run = run,
	.check = check,
};

/* KVM's sides do no more than above: their slot and host look-ups are not in their time. */
const struct row vm_fault_2_threads_row = {
	.name = "vm_fault_2_threads",
	.unlike = "the library has its own lock and allocator",
	.library_floor = 4,
	.module_floor = 1,
	.library = &vm_side,
	.has_threads = true,
	.prepare = prepare,
	.run = run,
	.check = check,
};
