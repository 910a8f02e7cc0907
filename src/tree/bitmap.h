/* SPDX-License-Identifier: MIT */
/* Entering pages in a dirty bitmap that other threads write too. Any mode. */
#ifndef SLAT_SRC_TREE_BITMAP_H
#define SLAT_SRC_TREE_BITMAP_H

#include <slat/host.h>

#include "bits.h"

/* Bit i of word w stands for base page 64 * w + i of the range. */
struct slat_bitmap {
	/* May be NULL, which takes no entries. */
	uint64_t *words;
	struct slat_range range;
	unsigned int page_shift;
};

/* Always a write, so that what was written to the pages is seen by whoever clears their bits. */
static inline void slat_set_bits(uint64_t *word, uint64_t bits)
{
	__atomic_fetch_or(word, bits, __ATOMIC_SEQ_CST);
}

void slat_set_pages(uint64_t *words, uint64_t first, uint64_t end);

/* The address of the first of the @leaves in @mask. */
static inline uint64_t slat_first_leaf(const struct slat_report *leaves, uint64_t mask)
{
	return leaves->start.value + slat_first_bit(mask) * leaves->leaf_bytes;
}

/*
 * Enters those of the @leaves in @mask that lie in the bitmap's range, which holds the first of
 * them or is empty. Returns the later ones.
 */
uint64_t slat_set_leaves(const struct slat_bitmap *bitmap, const struct slat_report *leaves,
			 uint64_t mask);

#endif
