/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_HARVEST_H
#define SLAT_SRC_TREE_HARVEST_H

#include <slat/tree.h>

/*
 * Shared. slat_harvest() for a range that is only good while the lock is held. It stops right after
 * its first yield, and returns the bytes that it did before.
 */
uint64_t slat_harvest_until_yield(struct slat_worker *worker, struct slat_range range);

#endif
