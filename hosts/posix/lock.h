/* SPDX-License-Identifier: MIT */
/*
 * The lock. It is phase-fair: exclusive holders take turns in order, and each one's leaving lets in
 * all who were waiting for shared mode.
 */
#ifndef SLAT_POSIX_LOCK_H
#define SLAT_POSIX_LOCK_H

#include <pthread.h>
#include <slat/posix.h>

struct slat_lock {
	/* Threads that hold it exclusively, or want to. Shared mode only reads this. */
	uint32_t writers;

	/* Guards every change, of writers too. */
	pthread_mutex_t mutex;
	pthread_cond_t readers_admitted;
	pthread_cond_t turn_passed;
	uint32_t turn;
	struct slat_posix_thread *waiting_readers;
};

/* @lock is zeroed. */
void slat_lock_init(struct slat_lock *lock);

/* Returns once every thread that is in a mode now has left it. */
void slat_lock_wait_for_all_modes(struct slat_posix *posix);

/* The callbacks of host.h. */
void slat_lock_enter(void *caller, enum slat_mode mode);
void slat_lock_leave(void *caller, enum slat_mode mode);
bool slat_lock_should_yield(void *caller);
void slat_lock_yield(void *caller);

#endif
