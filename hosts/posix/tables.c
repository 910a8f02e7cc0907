/* SPDX-License-Identifier: MIT */
#include "tables.h"

#include <sys/mman.h>

#include "bits.h"
#include "sanitizers.h"

#define CHUNK_BYTES ((size_t)1 << SLAT_CHUNK_SHIFT)

/*
 * A chunk starts with an array of headers, one for each table-sized piece of it. The first pieces
 * hold that array and are no tables, so this struct takes the place of the first header.
 */
struct slat_chunk {
	struct slat_chunk *next;
	struct slat_chunk **link;
	/* Tables that were given back, and the first piece that was never taken. */
	struct slat_table *free;
	size_t untouched;
	size_t taken;
	unsigned int shift;
};

_Static_assert(sizeof(struct slat_chunk) <= sizeof(struct slat_table), "it replaces one header");

static struct slat_chunk *chunk_of(uintptr_t address)
{
	return (struct slat_chunk *)(address & ~(CHUNK_BYTES - 1));
}

static struct slat_table *header_of(struct slat_chunk *chunk, size_t piece)
{
	return (struct slat_table *)chunk + piece;
}

static bool is_full(const struct slat_chunk *chunk)
{
	return !chunk->free && chunk->untouched == CHUNK_BYTES >> chunk->shift;
}

static void list_chunk(struct slat_table_heap *heap, struct slat_chunk *chunk)
{
	chunk->link = &heap->open[chunk->shift];
	chunk->next = *chunk->link;
	if (chunk->next)
		chunk->next->link = &chunk->next;
	*chunk->link = chunk;
}

static void unlist_chunk(struct slat_chunk *chunk)
{
	*chunk->link = chunk->next;
	if (chunk->next)
		chunk->next->link = chunk->link;
}

static void *map_aligned_chunk(void)
{
	char *area = mmap(NULL, 2 * CHUNK_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead;

	if (area == MAP_FAILED)
		return NULL;
	lead = -(uintptr_t)area % CHUNK_BYTES;
	if (lead)
		munmap(area, lead);
	munmap(area + lead + CHUNK_BYTES, CHUNK_BYTES - lead);
	return area + lead;
}

static struct slat_chunk *add_chunk(struct slat_table_heap *heap, unsigned int shift)
{
	size_t header_bytes = (CHUNK_BYTES >> shift) * sizeof(struct slat_table);
	struct slat_chunk *chunk = map_aligned_chunk();

	if (!chunk)
		return NULL;
	/* A small guest should not pay for a whole huge page. This is only advice, and may fail. */
	if (heap->chunks++)
		madvise(chunk, CHUNK_BYTES, MADV_HUGEPAGE);
	chunk->shift = shift;
	chunk->untouched = (header_bytes + SLAT_BIT(shift) - 1) >> shift;
	list_chunk(heap, chunk);
	return chunk;
}

static void drop_chunk(struct slat_table_heap *heap, struct slat_chunk *chunk)
{
	unlist_chunk(chunk);
	heap->chunks--;
	slat_unpoison(chunk, CHUNK_BYTES);
	munmap(chunk, CHUNK_BYTES);
}

static struct slat_table *take_from(struct slat_chunk *chunk)
{
	struct slat_table *table = chunk->free;

	if (table) {
		chunk->free = table->host_data[0];
		slat_unpoison(table->entries, SLAT_BIT(chunk->shift));
	} else {
		table = header_of(chunk, chunk->untouched);
		table->entries = (uint64_t *)((char *)chunk + (chunk->untouched++ << chunk->shift));
	}
	chunk->taken++;
	if (is_full(chunk))
		unlist_chunk(chunk);
	return table;
}

struct slat_table *slat_table_heap_take(struct slat_table_heap *heap, size_t bytes)
{
	unsigned int shift = slat_last_bit(bytes);
	struct slat_table *table = NULL;
	struct slat_chunk *chunk;

	if (shift >= SLAT_CHUNK_SHIFT)
		return NULL;
	pthread_mutex_lock(&heap->mutex);
	chunk = heap->open[shift] ? heap->open[shift] : add_chunk(heap, shift);
	if (chunk)
		table = take_from(chunk);
	pthread_mutex_unlock(&heap->mutex);
	return table;
}

void slat_table_heap_give(struct slat_table_heap *heap, struct slat_table *table)
{
	struct slat_chunk *chunk = chunk_of((uintptr_t)table);

	slat_poison(table->entries, SLAT_BIT(chunk->shift));
	pthread_mutex_lock(&heap->mutex);
	if (is_full(chunk))
		list_chunk(heap, chunk);
	table->host_data[0] = chunk->free;
	chunk->free = table;
	/* The only open chunk stays, or one table coming and going would map and unmap it. */
	if (!--chunk->taken && (chunk->next || heap->open[chunk->shift] != chunk))
		drop_chunk(heap, chunk);
	pthread_mutex_unlock(&heap->mutex);
}

struct slat_table *slat_table_heap_find(void *context, struct slat_hpa address)
{
	struct slat_chunk *chunk = chunk_of(address.value);

	(void)context;
	return header_of(chunk, (address.value % CHUNK_BYTES) >> chunk->shift);
}

void slat_table_heap_release(struct slat_table_heap *heap)
{
	for (unsigned int shift = 0; shift < SLAT_CHUNK_SHIFT; shift++)
		while (heap->open[shift])
			drop_chunk(heap, heap->open[shift]);
}
