/* SPDX-License-Identifier: MIT */
/*
 * Spinning locks for all three sides. Their fast paths cost what the kernel's do: a call, one
 * locked instruction to take either lock, and one more to drop a read lock.
 */
#ifndef BENCH_SHIM_LOCK_H
#define BENCH_SHIM_LOCK_H

#include <stdbool.h>

typedef struct {
	int taken;
} spinlock_t;

typedef struct {
	/* The number of readers, made negative while a writer is inside. */
	int holders;
	int waiters;
} rwlock_t;

void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);

void read_lock(rwlock_t *lock);
bool read_trylock(rwlock_t *lock);
void read_unlock(rwlock_t *lock);
void write_lock(rwlock_t *lock);
void write_unlock(rwlock_t *lock);

static inline bool rwlock_is_contended(rwlock_t *lock)
{
	return __atomic_load_n(&lock->waiters, __ATOMIC_RELAXED);
}

#endif
