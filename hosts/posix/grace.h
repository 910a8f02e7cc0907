/* SPDX-License-Identifier: MIT */
/*
 * Grace periods. Every mode is a section of its thread's, and a grace period waits those out. It
 * sleeps until the thread wakes it, which liburcu's flavour for unregistered threads cannot do:
 * that one polls every 10 ms.
 */
#ifndef SLAT_POSIX_GRACE_H
#define SLAT_POSIX_GRACE_H

#include <pthread.h>
#include <slat/host.h>
#include <sys/types.h>

struct slat_grace {
	struct slat_posix *posix;
	pthread_t reaper;
	pid_t process;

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
};

/* False if no thread can be made. */
bool slat_grace_start(struct slat_grace *grace, struct slat_posix *posix);
/* Every batch has expired when it returns, and the thread uses nothing but @grace any more. */
void slat_grace_stop(struct slat_grace *grace);
/* After that. Whether the thread has ended, so that @grace can be freed. */
bool slat_grace_try_join(struct slat_grace *grace, bool wait);

/* As after_grace_period() and wait_for_grace_period() in host.h. */
void slat_grace_defer(struct slat_grace *grace, struct slat_table *batch);
void slat_grace_wait(struct slat_grace *grace);

#endif
