/* SPDX-License-Identifier: MIT */
/*
 * The host ranges that are being invalidated, and those that just were. A fault looks its page up
 * outside the lock, and may use the answer only if neither kind overlaps it.
 *
 * All of this changes in exclusive mode. The fields are atomic because a fault also reads them
 * without the lock, as a hint.
 */
#ifndef SLAT_SRC_VM_INVALIDATIONS_H
#define SLAT_SRC_VM_INVALIDATIONS_H

#include <slat/vm.h>

#include "compiler.h"

/* A fault that more than this many ended under looks its page up again, wherever they were. */
#define SLAT_REMEMBERED_INVALIDATIONS 32U

struct slat_host_range {
	uint64_t start;
	uint64_t end;
};

struct slat_invalidations {
	/* How many have ever ended. */
	uint64_t sequence;
	/* Open ones: those in open[], and those that did not fit. */
	uint64_t listed;
	uint64_t unlisted;
	/* Covers all the unlisted ones. */
	struct slat_host_range hull;
	struct slat_host_range open[SLAT_EXACT_INVALIDATIONS];
	/* The one that ended at sequence n is at n modulo the size. */
	struct slat_host_range ended[SLAT_REMEMBERED_INVALIDATIONS];
};

/* Acquires, in partnership with slat_invalidation_close(): a look-up after it sees the new page. */
static inline uint64_t slat_invalidation_sequence(const struct slat_invalidations *invalidations)
{
	return __atomic_load_n(&invalidations->sequence, __ATOMIC_ACQUIRE);
}

static inline bool slat_any_invalidation_open(const struct slat_invalidations *invalidations)
{
	return (__atomic_load_n(&invalidations->listed, __ATOMIC_RELAXED) |
		__atomic_load_n(&invalidations->unlisted, __ATOMIC_RELAXED)) != 0;
}

/* Shared. Whether too many have ended since @sequence to tell where they were. */
static inline bool slat_history_is_lost(const struct slat_invalidations *invalidations,
					uint64_t sequence)
{
	return invalidations->sequence - sequence > SLAT_REMEMBERED_INVALIDATIONS;
}

void slat_invalidation_open(struct slat_invalidations *invalidations, struct slat_host_range range);
/* False if no such range is open. */
bool slat_invalidation_close(struct slat_invalidations *invalidations,
			     struct slat_host_range range);

bool slat_is_being_invalidated(const struct slat_invalidations *invalidations,
			       struct slat_host_range range);

/* Shared. Whether a look-up in @range that began at @sequence may be out of date. */
bool slat_was_invalidated(const struct slat_invalidations *invalidations,
			  struct slat_host_range range, uint64_t sequence);

#endif
