/* SPDX-License-Identifier: MIT */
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
	if (slat_heap_piece_bytes(bytes) > heap->bytes - heap->cut)
		return NULL;
	piece = heap->memory + heap->cut;
	heap->cut += slat_heap_piece_bytes(bytes);
	return piece;
}

void slat_heap_give(struct slat_heap *heap, void *piece, size_t bytes)
{
	void **list = free_list(heap, bytes);

	*(void **)piece = *list;
	*list = piece;
}
