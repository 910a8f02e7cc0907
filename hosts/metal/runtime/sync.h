/* SPDX-License-Identifier: MIT */
/* Sharing between CPUs. Everything is sequentially consistent, and every wait spins. */
#ifndef METAL_SYNC_H
#define METAL_SYNC_H

#include <slat/port.h>

#define load(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define store(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define exchange(variable, value) __atomic_exchange_n(&(variable), value, __ATOMIC_SEQ_CST)
#define increment(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_SEQ_CST)

#define wait_until(condition)                                                                      \
	while (!(condition))                                                                       \
	continue

struct lock {
	uint32_t taken;
};

static inline void lock(struct lock *lock)
{
	wait_until(!exchange(lock->taken, 1));
}

static inline void unlock(struct lock *lock)
{
	store(lock->taken, 0);
}

#endif
