/* SPDX-License-Identifier: MIT */
/*
 * Slots, and the index that finds them by guest or by host address.
 *
 * A published index never changes. A new one replaces it in exclusive mode, and the old one, like
 * a deleted slot, is freed after a grace period. So both can be read in any mode.
 */
#ifndef SLAT_SRC_VM_SLOTS_H
#define SLAT_SRC_VM_SLOTS_H

#include <slat/vm.h>

#include "bits.h"

struct slat_log;

/* Apart from busy, these change only in exclusive mode. */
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
};

/* Where a slot lay when the index was made, in guest or in host addresses. */
struct slat_extent {
	uint64_t start;
	uint64_t end;
	struct slat_slot *slot;
};

struct slat_host_extent {
	struct slat_extent extent;
	/* Where extent.start lay in the guest. */
	uint64_t gpa;
	/* The array is an implicit search tree: the largest end in the part that this halves. */
	uint64_t subtree_end;
};

struct slat_index {
	/* Differs from that of every earlier index, even one that had the same address. */
	uint64_t version;
	size_t count;
	size_t capacity;
	/* Both ascend by start. */
	struct slat_extent *by_gpa;
	struct slat_host_extent *by_hva;
};

/* Indexes double as they grow, and never shrink. */
size_t slat_index_capacity(size_t slots);
size_t slat_index_bytes(size_t capacity);
struct slat_index *slat_index_init(void *memory, size_t capacity);

/* Makes @next a copy of @index without @removed and with @added. Either may be NULL. */
void slat_index_derive(struct slat_index *next, const struct slat_index *index,
		       const struct slat_slot *removed, struct slat_slot *added);

/* The position in by_gpa of the first slot that ends above @gpa, or the count. */
static inline size_t slat_index_above(const struct slat_index *index, uint64_t gpa)
{
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index->by_gpa[middle].end <= gpa)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The slot that holds @gpa, or NULL. */
static inline const struct slat_extent *slat_index_find(const struct slat_index *index,
							uint64_t gpa)
{
	size_t position = slat_index_above(index, gpa);

	if (position == index->count || index->by_gpa[position].start > gpa)
		return NULL;
	return &index->by_gpa[position];
}

/* Where the host has @gpa, which lies in an @extent of by_gpa. */
static inline uint64_t slat_hva_of(const struct slat_extent *extent, uint64_t gpa)
{
	return extent->slot->hva + (gpa - extent->start);
}

/* The first position in by_hva, from @from on, that overlaps [@start, @end); or the count. */
size_t slat_index_next_alias(const struct slat_index *index, size_t from, uint64_t start,
			     uint64_t end);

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
