/* SPDX-License-Identifier: MIT */
/*
 * Grace periods, from liburcu's "bulletproof" flavour: it needs no registering of threads, which
 * belong to the embedder. Threads in shared mode are waited for through the lock instead.
 */
#ifndef SLAT_POSIX_GRACE_H
#define SLAT_POSIX_GRACE_H

#include <pthread.h>
#include <slat/host.h>
#include <urcu/urcu-bp.h>

#include "sanitizers.h"

struct slat_grace {
	struct slat_posix *posix;
	pthread_t reaper;

	/* Guards the batches, the rounds and stopping. */
	pthread_mutex_t mutex;
	struct slat_table *batches;
	bool stopping;
	pthread_cond_t changed;
	/* A round takes the batches, waits for a grace period and expires them. One runs at a time.
	 */
	uint64_t rounds_begun;
	uint64_t rounds_ended;
	pthread_cond_t round_ended;

	/*
	 * liburcu promises two orders, which TSan is told of through these addresses: a critical
	 * section either sees all that came before a grace period, or is over when that ends. With
	 * one address for both, readers would seem ordered among themselves, and races be hidden.
	 */
	uint64_t period_began;
	uint64_t section_ended;
};

static inline void slat_grace_read_lock(struct slat_grace *grace)
{
	urcu_bp_read_lock();
	slat_happens_after(&grace->period_began);
}

static inline void slat_grace_read_unlock(struct slat_grace *grace)
{
	slat_happens_before(&grace->section_ended);
	urcu_bp_read_unlock();
}

/* False if no thread can be made. */
bool slat_grace_start(struct slat_grace *grace, struct slat_posix *posix);
/* Every batch has expired when it returns. */
void slat_grace_stop(struct slat_grace *grace);

/* As after_grace_period() and wait_for_grace_period() in host.h. */
void slat_grace_defer(struct slat_grace *grace, struct slat_table *batch);
void slat_grace_wait(struct slat_grace *grace);

#endif
