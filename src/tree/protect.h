/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_PROTECT_H
#define SLAT_SRC_TREE_PROTECT_H

#include "tree/worker.h"

/*
 * Exclusive. Takes write and fast_write from the leaf for @gpa, if it is at or above @min_level.
 * Returns whether the caller must flush, which is so even if only fast_write was on: write may
 * have been turned off without a flush.
 */
bool slat_revoke_write(struct slat_worker *worker, uint64_t gpa, unsigned int min_level);

/*
 * Shared. Write-protects and cleans the huge leaves that overlap the range, for a log that has no
 * use for what they have seen so far. A split would hand their dirty bits down.
 */
enum slat_result slat_arm_huge_leaves(struct slat_worker *worker, struct slat_range range,
				      unsigned int flags);

#endif
