/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_MERGE_H
#define SLAT_SRC_TREE_MERGE_H

#include "tree/change.h"

enum slat_table_fate {
	/* The entry changed first. */
	SLAT_TABLE_CHANGED,
	SLAT_TABLE_KEPT,
	SLAT_TABLE_MERGED,
	SLAT_TABLE_DROPPED,
};

/* Whether @verdict lets anything change. One that this version does not know does not. */
static inline bool slat_verdict_acts(enum slat_merge_verdict verdict)
{
	return verdict != SLAT_MERGE_KEEP && verdict <= SLAT_MERGE_DROP;
}

/*
 * Shared. Carries out a @verdict that acts, on the table at @place. @upcoming is a table to
 * prefetch meanwhile, or NULL.
 */
enum slat_table_fate slat_merge_table(struct slat_worker *worker, const struct slat_place *place,
				      enum slat_merge_verdict verdict, const uint64_t *upcoming);

#endif
