/* SPDX-License-Identifier: MIT */
/* A host on real threads. All of its synchronisation is of kinds that TSan understands. */
#ifndef TESTS_STRESS_HOST_H
#define TESTS_STRESS_HOST_H

#include <pthread.h>

#include <slat/tree.h>

#include "hardware/cpu.h"

#define ACTOR_COUNT 5U

enum mode {
	LOCKLESS,
	SHARED,
	EXCLUSIVE
};

struct waiting_batch;

/* One thread. */
struct actor {
	pthread_t thread;
	struct slat_worker *worker;
	struct slat_cache *cache;
	enum mode mode;
	uint64_t random;
	/* Odd inside a read-side critical section. */
	uint64_t sections;
	struct waiting_batch *waiting;

	/* Held for the whole of a guest access, so that a shootdown waits for it. */
	pthread_mutex_t cpu_lock;
	struct cpu cpu;
};

extern struct actor actors[ACTOR_COUNT];
extern _Thread_local struct actor *self;

/* All but the report callback. */
struct slat_host threaded_host(void);
int64_t live_allocations(void);

unsigned int roll(uint64_t sides);
void enter(enum mode mode);
/* Also frees the batches whose grace period has ended. */
void leave(void);
void expire_batches(struct actor *actor);

#endif
