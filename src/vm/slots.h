/* SPDX-License-Identifier: MIT */
/* Slots. A deleted one is freed after a grace period, so they can be read in any mode. */
#ifndef SLAT_SRC_VM_SLOTS_H
#define SLAT_SRC_VM_SLOTS_H

#include "vm/index.h"

struct slat_log;

/* Apart from busy and the entries, these change only in exclusive mode. */
struct slat_slot {
	uint64_t gpa;
	uint64_t hva;
	uint64_t bytes;
	uint64_t pages;
	/* Tells it from a deleted slot that had the same addresses. */
	uint64_t serial;
	unsigned int flags;
	/* Its leaves are being removed or changed, and faults must add none meanwhile. */
	bool closed;
	/* It has been logged, so some of its leaves may be write-protected. */
	bool ever_logged;
	/* A thread is changing it. */
	slat_flag busy;
	/* Lockless threads read this too: see slat_log_of(). */
	struct slat_log *log;
	_Alignas(64) struct slat_index_entry entries[2];
};

/* Where the host has @gpa, which lies in an @extent of by_gpa. */
static inline uint64_t slat_hva_of(const struct slat_extent *extent, uint64_t gpa)
{
	return extent->slot->hva + (gpa - extent->start);
}

static inline struct slat_range slat_slot_range(const struct slat_slot *slot)
{
	return SLAT_RANGE(slot->gpa, slot->bytes);
}

/* Atomic, because a lockless fault asks too. */
static inline unsigned int slat_slot_flags(const struct slat_slot *slot)
{
	return __atomic_load_n(&slot->flags, __ATOMIC_RELAXED);
}

/* The most that a slot with @flags grants. */
static inline unsigned int slat_slot_permissions(unsigned int flags)
{
	return SLAT_READ | (flags & SLAT_SLOT_READ_ONLY ? 0 : SLAT_WRITE) |
	       (flags & SLAT_SLOT_DEVICE ? 0 : SLAT_EXECUTE);
}

static inline enum slat_memory_type slat_slot_type(unsigned int flags)
{
	return flags & SLAT_SLOT_DEVICE ? SLAT_MEMORY_DEVICE : SLAT_MEMORY_NORMAL;
}

static inline bool slat_slot_try_claim(struct slat_slot *slot)
{
	return !__atomic_exchange_n(&slot->busy, true, __ATOMIC_ACQUIRE);
}

static inline void slat_slot_release(struct slat_slot *slot)
{
	__atomic_store_n(&slot->busy, false, __ATOMIC_RELEASE);
}

#endif
