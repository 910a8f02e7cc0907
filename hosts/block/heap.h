/* SPDX-License-Identifier: MIT */
/*
 * Memory for handles. Sizes are rounded up to a power of two, and a freed piece waits for the next
 * request of its size. So no order of requests can fragment the heap: it needs, for each size, room
 * for the most pieces that are held at once. The caller serialises.
 */
#ifndef SLAT_BLOCK_HEAP_H
#define SLAT_BLOCK_HEAP_H

#include "bits.h"

#define SLAT_BLOCK_LINE 64U

struct slat_heap {
	char *memory;
	size_t bytes;
	/* What has been cut into pieces. */
	size_t cut;
	/* By the log2 of their size, and linked through their first word. */
	void *free[64];
};

/* @bytes is at most 2^63. */
static inline size_t slat_heap_piece_bytes(size_t bytes)
{
	return SLAT_BIT(slat_last_bit(slat_max(bytes, SLAT_BLOCK_LINE) - 1) + 1);
}

/* Aligned to a cache line, or NULL. */
void *slat_heap_take(struct slat_heap *heap, size_t bytes);
void slat_heap_give(struct slat_heap *heap, void *piece, size_t bytes);

#endif
