/* SPDX-License-Identifier: MIT */
/*
 * Removing a whole table with one atomic operation. It joins the worker's batch, which is flushed
 * once, then read, and freed after a grace period. Reading after the flush is what keeps every
 * dirty bit: until then, a CPU can still write to the table through its walk cache.
 */
#ifndef SLAT_SRC_TREE_DETACH_H
#define SLAT_SRC_TREE_DETACH_H

#include "tree/change.h"

/* One flush serves this many tables, and reading them is the longest that a yield is put off. */
#define SLAT_BATCH_TABLES 32U

/* What slat_table.disposal can hold. */

/* Faults may still be inside, and add to it. */
#define SLAT_DISPOSE_RACING 1U
/* A dirty huge leaf stands for its leaves, so they need no report. */
#define SLAT_DISPOSE_QUIETLY 2U
/* Every entry is a base page. Faults cannot add to it, and it needs no counting. */
#define SLAT_DISPOSE_FULL 4U

/* Exclusive, or shared in a retired tree. Empties the table entry at @place. */
bool slat_try_detach(struct slat_worker *worker, const struct slat_place *place);

/* Shared. Likewise, but no fault maps anything in the table's place until it is flushed. */
bool slat_try_drop(struct slat_worker *worker, const struct slat_place *place);

/* Shared. Puts the huge @leaf in the table's place. @full if the table holds only leaves. */
bool slat_try_collapse(struct slat_worker *worker, const struct slat_place *place, uint64_t leaf,
		       bool full);

static inline bool slat_batch_is_full(const struct slat_worker *worker)
{
	return worker->detached.count >= SLAT_BATCH_TABLES;
}

/*
 * Flushes, reports and queues the batch, if there is one. Must come before the lock is dropped.
 * @upcoming is a table that will be read soon, to prefetch meanwhile, or NULL.
 */
void slat_dispose_detached(struct slat_worker *worker, const uint64_t *upcoming);

#endif
