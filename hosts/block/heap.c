/* SPDX-License-Identifier: MIT */
/* Both allocators reuse what was freed before they touch new memory. */
#include "heap.h"

static void **free_list(struct slat_heap *heap, size_t bytes)
{
	return &heap->free[slat_last_bit(slat_heap_piece_bytes(bytes))];
}

void *slat_heap_take(struct slat_heap *heap, size_t bytes)
{
	void **list = free_list(heap, bytes);
	void *piece = *list;

	if (piece) {
		*list = *(void **)piece;
		return piece;
	}
	if (slat_heap_piece_bytes(bytes) > heap->bytes - heap->used)
		return NULL;
	piece = heap->memory + heap->used;
	heap->used += slat_heap_piece_bytes(bytes);
	return piece;
}

void slat_heap_give(struct slat_heap *heap, void *piece, size_t bytes)
{
	void **list = free_list(heap, bytes);

	*(void **)piece = *list;
	*list = piece;
}

struct slat_table *slat_pool_take(struct slat_pool *pool)
{
	struct slat_table *table = pool->free;

	if (!pool->root_taken) {
		pool->root_taken = true;
		return pool->headers;
	}
	if (table) {
		pool->free = table->host_data[0];
	} else if (pool->touched < pool->capacity) {
		table = &pool->headers[1 + pool->touched];
		table->entries =
			(uint64_t *)(pool->first_table + (pool->touched++ << pool->table_shift));
	} else {
		return NULL;
	}
	pool->taken++;
	return table;
}

void slat_pool_give(struct slat_pool *pool, struct slat_table *table)
{
	if (table == pool->headers) {
		pool->root_taken = false;
		return;
	}
	table->host_data[0] = pool->free;
	pool->free = table;
	pool->taken--;
}

struct slat_table *slat_pool_header_of(const struct slat_pool *pool, const void *entries)
{
	if (entries == pool->headers->entries)
		return pool->headers;
	return &pool->headers[1 +
			      (((const char *)entries - pool->first_table) >> pool->table_shift)];
}
