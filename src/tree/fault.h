/* SPDX-License-Identifier: MIT */
/*
 * A fault in two steps, for a host that makes its own leaves: find the place, then install.
 * slat_fault() is these two around the format's leaf. Shared mode.
 */
#ifndef SLAT_SRC_TREE_FAULT_H
#define SLAT_SRC_TREE_FAULT_H

#include "tree/descend.h"

/* As slat_request.hpa: the entry to install is a marker, which no leaf gives way to. */
#define SLAT_NO_PAGE (~(uint64_t)0)

struct slat_request {
	/* A base page of the guest's, and the one of the host's that backs it. */
	uint64_t gpa;
	uint64_t hpa;
	unsigned int access;
	/* The level to map at, unless a table that was made for a fetch keeps the block small. */
	unsigned int level;
	/* The level that it would be without the NX rule. */
	unsigned int level_without_nx;
};

/*
 * Links and splits down to the entry that the fault should replace. Returns what slat_fault()
 * does. After SLAT_SPURIOUS, @place is the leaf that allows the access.
 */
enum slat_result slat_clear_the_way(struct slat_worker *worker, const struct slat_request *request,
				    struct slat_place *place);

/* Installs a leaf or a marker, and flushes and reports what that displaces. */
bool slat_try_install(struct slat_worker *worker, const struct slat_place *place, uint64_t entry);

#endif
