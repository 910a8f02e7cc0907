/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_UNMAP_H
#define SLAT_SRC_TREE_UNMAP_H

#include "tree/change.h"

/* The caller is about to map the range again, so the tables around it stay. */
#define SLAT_UNMAP_TO_REPLACE 0x10000U
/* Tables that map nothing go only along with a flush that is due anyway. */
#define SLAT_UNMAP_TO_INVALIDATE 0x20000U
/* Only leaves go, unless the tree is retired. */
#define SLAT_UNMAP_KEEP_TABLES 0x40000U

/* slat_unmap() without its checks, and with the flags above. */
enum slat_result slat_unmap_valid_range(struct slat_worker *worker, struct slat_range *range,
					unsigned int flags);

/*
 * Exclusive. Unmaps for a host invalidation: it needs no table, defers its flush, and gathers none
 * unless it removes a leaf. @flags may have SLAT_NO_YIELD and SLAT_UNMAP_KEEP_TABLES.
 */
enum slat_result slat_invalidate(struct slat_worker *worker, struct slat_range range,
				 unsigned int flags);

/* Exclusive. Empties @count entries of a last-level table from @first on, and gathers the flush. */
void slat_remove_base_pages(struct slat_worker *worker, const struct slat_place *first,
			    unsigned int count);

#endif
