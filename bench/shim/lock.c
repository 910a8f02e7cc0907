/* SPDX-License-Identifier: MIT */
#include "shim/lock.h"

#include "shim/task.h"

#define WRITER (-(1 << 30))

void spin_lock(spinlock_t *lock)
{
	this_task.locks_held++;
	while (__atomic_exchange_n(&lock->taken, 1, __ATOMIC_ACQUIRE))
		while (__atomic_load_n(&lock->taken, __ATOMIC_RELAXED))
			cpu_relax();
}

void spin_unlock(spinlock_t *lock)
{
	__atomic_store_n(&lock->taken, 0, __ATOMIC_RELEASE);
	this_task.locks_held--;
}

static bool try_read_lock(rwlock_t *lock)
{
	if (__atomic_add_fetch(&lock->holders, 1, __ATOMIC_ACQUIRE) > 0)
		return true;
	__atomic_sub_fetch(&lock->holders, 1, __ATOMIC_RELAXED);
	return false;
}

static bool try_write_lock(rwlock_t *lock)
{
	int nobody = 0;

	return __atomic_compare_exchange_n(&lock->holders, &nobody, WRITER, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static __attribute__((cold, noinline)) void wait_for(rwlock_t *lock, bool (*try)(rwlock_t *))
{
	__atomic_add_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
	while (!try(lock))
		cpu_relax();
	__atomic_sub_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
}

void read_lock(rwlock_t *lock)
{
	this_task.locks_held++;
	if (!try_read_lock(lock))
		wait_for(lock, try_read_lock);
}

bool read_trylock(rwlock_t *lock)
{
	if (!try_read_lock(lock))
		return false;
	this_task.locks_held++;
	return true;
}

void read_unlock(rwlock_t *lock)
{
	__atomic_sub_fetch(&lock->holders, 1, __ATOMIC_RELEASE);
	this_task.locks_held--;
}

void write_lock(rwlock_t *lock)
{
	this_task.locks_held++;
	if (!try_write_lock(lock))
		wait_for(lock, try_write_lock);
}

void write_unlock(rwlock_t *lock)
{
	/* The top byte alone, as a plain store: a reader may be counting itself in the others. */
	__atomic_store_n((unsigned char *)&lock->holders + 3, 0, __ATOMIC_RELEASE);
	this_task.locks_held--;
}
