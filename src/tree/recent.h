/* SPDX-License-Identifier: MIT */
/* Saving the walk for a page next to the last one. See slat_recent_table for why that is safe. */
#ifndef SLAT_SRC_TREE_RECENT_H
#define SLAT_SRC_TREE_RECENT_H

#include "tree/worker.h"

uint64_t *slat_find_and_remember_table(struct slat_worker *worker, uint64_t gpa);

/* Lockless. The last-level table for @gpa in a plain tree; NULL if none, or the tree is retired. */
SLAT_INLINE uint64_t *slat_last_table(struct slat_worker *worker, uint64_t gpa)
{
	const struct slat_recent_table *recent = &worker->recent;

	if (slat_unlikely(!recent->entries || (gpa ^ recent->gpa) >> SLAT_PLAIN_SHIFT(1) ||
			  recent->shape_version != slat_shape_version(worker->tree)))
		return slat_find_and_remember_table(worker, gpa);
	return recent->entries;
}

#endif
