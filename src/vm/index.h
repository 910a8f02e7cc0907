/* SPDX-License-Identifier: MIT */
/*
 * The index that finds slots by guest or by host address: two AVL trees, whose nodes lie in the
 * slots, so that no change needs memory.
 *
 * A VM has two indexes, and the published one never changes. A change is made in the other, which
 * is published in exclusive mode, and then repeated in the first after a grace period. So the
 * published index, and its slots, can be read in any mode.
 */
#ifndef SLAT_SRC_VM_INDEX_H
#define SLAT_SRC_VM_INDEX_H

#include <slat/vm.h>

#include "bits.h"

/* Where a slot lay when it was put in the index, in guest or in host addresses. */
struct slat_extent {
	uint64_t start;
	uint64_t end;
	/* The lower extents and the higher: by start, and then by gpa. */
	struct slat_extent *child[2];
	struct slat_slot *slot;
	/* Where start lay in the guest. */
	uint64_t gpa;
	/* Of the subtree: its largest end, and its height. */
	uint64_t subtree_end;
	unsigned int height;
};

/* A slot's part of one index. */
struct slat_index_entry {
	struct slat_extent in_guest;
	struct slat_extent in_host;
};

struct slat_index {
	/* Differs each time that an index is published. */
	uint64_t version;
	struct slat_extent *by_gpa;
	struct slat_extent *by_hva;
	unsigned int count;
	/* Which of each slot's two entries is this index's. */
	unsigned int side;
};

/* Neither is for the published index. Each takes logarithmic time. */
void slat_index_add(struct slat_index *index, struct slat_slot *slot, uint64_t gpa);
void slat_index_remove(struct slat_index *index, struct slat_slot *slot);

/* The first slot that ends above @gpa, or NULL. */
static inline const struct slat_extent *slat_index_above(const struct slat_index *index,
							 uint64_t gpa)
{
	const struct slat_extent *above = NULL;

	for (const struct slat_extent *node = index->by_gpa; node;) {
		if (node->end <= gpa) {
			node = node->child[1];
		} else if (node->start > gpa) {
			above = node;
			node = node->child[0];
		} else {
			return node;
		}
	}
	return above;
}

/* The last slot that ends at or below @gpa, or NULL. */
const struct slat_extent *slat_index_below(const struct slat_index *index, uint64_t gpa);

/* The slot that holds @gpa, or NULL. */
static inline const struct slat_extent *slat_index_find(const struct slat_index *index,
							uint64_t gpa)
{
	const struct slat_extent *node = index->by_gpa;

	while (node && gpa - node->start >= node->end - node->start)
		node = node->child[gpa >= node->start];
	return node;
}

/*
 * The first host extent that overlaps [@start, @end) and comes after @after, which is one of them
 * or NULL. NULL if there is none.
 */
const struct slat_extent *slat_index_next_alias(const struct slat_index *index,
						const struct slat_extent *after, uint64_t start,
						uint64_t end);

#endif
