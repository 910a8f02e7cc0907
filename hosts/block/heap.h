/* SPDX-License-Identifier: MIT */
/* A block's two allocators: a heap for handles, and a pool of tables. The caller serialises. */
#ifndef SLAT_BLOCK_HEAP_H
#define SLAT_BLOCK_HEAP_H

#include <slat/host.h>

#include "seam.h"

#define SLAT_BLOCK_LINE 64U

/*
 * Sizes are rounded up to a power of two, and a freed piece waits for the next request of its size.
 * So no order of requests can fragment the heap: it needs, for each size, room for the most pieces
 * that are held at once.
 */
struct slat_heap {
	char *memory;
	size_t bytes;
	/* Bytes handed out so far, including pieces that are free again. */
	size_t used;
	/* Free lists, by the log2 of the size. Pieces are linked through their first word. */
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

/* A fixed number of tables, and the root. */
struct slat_pool {
	/* One header for each table. The first is the root's. */
	struct slat_table *headers;
	char *first_table;
	unsigned int table_shift;
	uint64_t capacity;

	bool root_taken;
	uint64_t taken;
	/* Tables are first used in order, and only when none is free: this is also the peak. */
	uint64_t touched;
	struct slat_table *free;
};

/* A tree asks for its root first. NULL if there is no table left. */
struct slat_table *slat_pool_take(struct slat_pool *pool);
void slat_pool_give(struct slat_pool *pool, struct slat_table *table);

struct slat_table *slat_pool_header_of(const struct slat_pool *pool, const void *entries);

#endif
