/* SPDX-License-Identifier: MIT */
/* Saving the walk for a page next to the last one. See slat_recent_table for why that is safe. */
#ifndef SLAT_SRC_TREE_RECENT_H
#define SLAT_SRC_TREE_RECENT_H

#include "tree/worker.h"

/* Lockless. The last-level table for @gpa in a plain tree; NULL if none, or the tree is retired. */
uint64_t *slat_find_and_remember_table(struct slat_worker *worker, uint64_t gpa);

/* The same, or NULL if that is not the table that was found last. */
SLAT_INLINE uint64_t *slat_remembered_table(const struct slat_worker *worker, uint64_t gpa)
{
	const struct slat_recent_table *recent = &worker->recent;

	if (slat_unlikely((gpa ^ recent->gpa) >> SLAT_PLAIN_SHIFT(1) |
			  (recent->shape_version ^ slat_shape_version(worker->tree))))
		return NULL;
	return recent->entries;
}

#endif
