/* SPDX-License-Identifier: MIT */
/* A force is a thread that does one thing to the guest again and again, at random moments. */
#ifndef STORM_FORCE_H
#define STORM_FORCE_H

#include <pthread.h>
#include <stdatomic.h>

#include "support/ram.h"

/* The guest's memory. The first blocks start as huge pages, and the last two are always small. */
enum {
	HUGE_BLOCKS = 6,
	ANONYMOUS_BLOCK = HUGE_BLOCKS,
	SHARED_BLOCK,
	BLOCKS
};
#define PAGES (BLOCKS * PAGES_IN_2M)

/* The first of those that churn does so as a nested guest. The other two belong to forces. */
enum {
	CHURNING_VCPUS = 3,
	SLOT_VCPU = CHURNING_VCPUS,
	PRE_FAULT_VCPU,
	VCPUS
};

struct force {
	void (*act)(void *target, uint64_t random);
	unsigned int max_pause_ms;

	void *target;
	uint64_t random;
	pthread_t thread;
	atomic_bool over;
};

/* Each list ends with a force that has no act. The target is the guest's memory, for good. */
extern struct force host_forces[];
/* The target is the VM of the moment. */
extern struct force vm_forces[];

/* Before the memory is first touched. */
void prepare_host_forces(void);
/* Before the VM first runs. */
void prepare_vm_forces(struct vm *vm);

void start_forces(struct force *forces, void *target);
void stop_forces(struct force *forces);

#endif
