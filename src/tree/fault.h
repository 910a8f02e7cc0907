/* SPDX-License-Identifier: MIT */
/*
 * A fault in two steps, for a host that makes its own leaves: find the place, then install.
 * slat_fault() is these two around the format's leaf. Shared mode.
 */
#ifndef SLAT_SRC_TREE_FAULT_H
#define SLAT_SRC_TREE_FAULT_H

#include "tree/link.h"

struct slat_request {
	/*
	 * A base page of the guest's, and the one of the host's that backs it. With SLAT_NO_PAGE
	 * the entry to install is a marker, which no leaf gives way to.
	 */
	uint64_t gpa;
	uint64_t hpa;
	unsigned int access;
	/* The level to map at, unless a table that was made for a fetch keeps the block small. */
	unsigned int level;
	/* Tables in place of a leaf up to this level are marked as made for a fetch. 0 for none. */
	unsigned int denied_level;
	/* A leaf that is there already must have these bits, within the format's type_mask. */
	uint64_t type_bits;
	/* As SLAT_FAULT_BY_DIRTY_BITS, for the splits on the way. */
	bool by_dirty_bits;
};

/*
 * Links and splits down to the entry that the fault should replace. Returns what slat_fault()
 * does. After SLAT_SPURIOUS, @place is the leaf that allows the access.
 */
enum slat_result slat_clear_the_way(struct slat_worker *worker, const struct slat_request *request,
				    struct slat_place *place);

/*
 * Lockless. Ends a fault whose @access the leaf at @place allows. SLAT_SPURIOUS, or SLAT_OK if it
 * set the accessed or dirty bit in hardware's stead.
 */
enum slat_result slat_end_allowed_fault(struct slat_worker *worker, const struct slat_place *place,
					unsigned int access);

/* Installs a leaf or a marker, and flushes and reports what that displaces. */
bool slat_try_install(struct slat_worker *worker, const struct slat_place *place, uint64_t entry);

/*
 * Maps the rest of the host page of @host_level around @leaf, which a fault has just installed in
 * an empty entry. No invalidation may overlap any of it. @flags are slat_fault's: if it is logged,
 * the rest is clean, and protected unless it is base pages that their dirty bits log.
 */
void slat_fill_around(struct slat_worker *worker, const struct slat_place *leaf,
		      unsigned int host_level, unsigned int flags);

#endif
