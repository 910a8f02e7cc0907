/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_TREE_UNMAP_H
#define SLAT_SRC_TREE_UNMAP_H

#include "tree/change.h"

/* Exclusive. Empties @count entries of a last-level table from @first on, and gathers the flush. */
void slat_remove_base_pages(struct slat_worker *worker, const struct slat_place *first,
			    unsigned int count);

#endif
