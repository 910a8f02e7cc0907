/* SPDX-License-Identifier: MIT */
/*
 * The software TLB, and TLB shootdowns. Each vCPU has a direct-mapped array for each size of leaf,
 * which only that vCPU touches.
 */
#ifndef SLAT_POSIX_TLB_H
#define SLAT_POSIX_TLB_H

#include "seam.h"
#include "state.h"

#define SLAT_TLB_SETS 128U

struct slat_tlb_entry {
	/* The guest address divided by the leaf's size. */
	uint64_t number;
	/* Pointer = guest address + offset. */
	uintptr_t offset;
	/* The accesses that need no walk. 0 in an empty entry. */
	unsigned int allowed;
};

struct slat_tlb {
	const struct slat_format *format;
	/* How many of the posted flushes it has applied. */
	uint64_t flushes;
	struct slat_tlb_entry entries[SLAT_MAX_LEVELS][SLAT_TLB_SETS];
};

static inline const struct slat_tlb_entry *slat_tlb_find(const struct slat_tlb *tlb, uint64_t gpa,
							 unsigned int access)
{
	for (unsigned int level = 0; level <= tlb->format->max_leaf_level; level++) {
		uint64_t number = gpa >> tlb->format->shift[level];
		const struct slat_tlb_entry *entry = &tlb->entries[level][number % SLAT_TLB_SETS];

		if (entry->number == number && (entry->allowed & access))
			return entry;
	}
	return NULL;
}

/* Caches the leaf of @level that holds @gpa and starts at @hpa. */
const struct slat_tlb_entry *slat_tlb_add(struct slat_tlb *tlb, uint64_t gpa, unsigned int level,
					  uint64_t hpa, unsigned int allowed);

/* @shootdowns is zeroed. */
void slat_shootdowns_init(struct slat_shootdowns *shootdowns);

/* As flush() in host.h. */
void slat_shoot_down(void *caller, const struct slat_flush *flush);

/* Returns once every access that was under way has ended. */
void slat_wait_for_accesses(struct slat_posix *posix);

/* Inside an access. Applies the flushes that @tlb has not seen yet. */
void slat_tlb_apply_shootdowns(const struct slat_shootdowns *shootdowns, struct slat_tlb *tlb);

#endif
