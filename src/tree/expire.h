/* SPDX-License-Identifier: MIT */
/* The end of a table's life: the grace period, and the free. */
#ifndef SLAT_SRC_TREE_EXPIRE_H
#define SLAT_SRC_TREE_EXPIRE_H

#include "tree/tree.h"

/*
 * While more tables than this await a grace period, a host frees some before it allocates another.
 * A guest that refills what the host unmaps would otherwise grow for as long as a period takes.
 */
#define SLAT_MAX_EXPIRING_TABLES 32U

/* Frees a list of flushed tables after a grace period. Each holds a reference to @tree. */
void slat_free_later(struct slat_tree *tree, struct slat_table *batch);

/* Any mode. The tables that have been unlinked, and not freed yet. */
static inline uint64_t slat_expiring_tables(const struct slat_tree *tree)
{
	return __atomic_load_n(&tree->references, __ATOMIC_ACQUIRE) - 1;
}

#endif
