/* SPDX-License-Identifier: MIT */
#include "tables.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "seam.h"
#include "memory.h"

#ifdef __has_feature
#define SLAT_HAS_FEATURE(name) __has_feature(name)
#else
#define SLAT_HAS_FEATURE(name) 0
#endif

/* AddressSanitizer does not track mmap()ed memory, so it is told which tables are free. */
#if defined(__SANITIZE_ADDRESS__) || SLAT_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define slat_poison(memory, bytes) __asan_poison_memory_region(memory, bytes)
#define slat_unpoison(memory, bytes) __asan_unpoison_memory_region(memory, bytes)
#else
#define slat_poison(memory, bytes) ((void)(memory), (void)(bytes))
#define slat_unpoison(memory, bytes) ((void)(memory), (void)(bytes))
#endif

#define CHUNK_BYTES ((size_t)1 << SLAT_CHUNK_SHIFT)
#define MIN_SHIFT 8U
#define MAX_PIECES (CHUNK_BYTES >> MIN_SHIFT)

struct slat_table_pool {
	struct slat_table_pool *next;
	struct slat_table_home home;
	/* The chunks that have room, by the log2 of their tables' size. */
	struct slat_chunk *open[SLAT_CHUNK_SHIFT];
	size_t chunks;
};

/*
 * A chunk starts with an array of headers, one for each table-sized piece of it. The first pieces
 * hold that array and are no tables, so this struct takes the place of the first header.
 */
struct slat_chunk {
	struct slat_chunk *next;
	struct slat_chunk **link;
	struct slat_table_pool *pool;
	/* Tables that were given back, and the first piece that was never taken. */
	struct slat_table *free;
	size_t untouched;
	size_t taken;
	unsigned int shift;
	/* Nothing has been given back since its free pages went to the kernel. */
	bool trimmed;
};

_Static_assert(sizeof(struct slat_chunk) <= sizeof(struct slat_table), "it replaces one header");

/* The mutex is held for far less time than a vCPU would take to fall asleep and be woken. */
void slat_table_heap_init(struct slat_table_heap *heap)
{
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
	*heap = (struct slat_table_heap){ .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
#else
	*heap = (struct slat_table_heap){ .mutex = PTHREAD_MUTEX_INITIALIZER };
#endif
}

static struct slat_chunk *chunk_of(uintptr_t address)
{
	return (struct slat_chunk *)(address & ~(CHUNK_BYTES - 1));
}

static struct slat_table *header_of(struct slat_chunk *chunk, size_t piece)
{
	return (struct slat_table *)chunk + piece;
}

static void *piece_at(struct slat_chunk *chunk, size_t piece)
{
	return (char *)chunk + (piece << chunk->shift);
}

static bool is_full(const struct slat_chunk *chunk)
{
	return !chunk->free && chunk->untouched == CHUNK_BYTES >> chunk->shift;
}

static void list_chunk(struct slat_chunk *chunk)
{
	chunk->link = &chunk->pool->open[chunk->shift];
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

/* Drops the mutex meanwhile: the first write may have to clear a huge page. */
static struct slat_chunk *add_chunk(struct slat_table_heap *heap, struct slat_table_pool *pool,
				    unsigned int shift)
{
	size_t header_bytes = (CHUNK_BYTES >> shift) * sizeof(struct slat_table);
	bool is_first = !pool->chunks;
	struct slat_chunk *chunk;

	pthread_mutex_unlock(&heap->mutex);
	chunk = slat_map_aligned(CHUNK_BYTES, CHUNK_BYTES, 0);
	if (chunk) {
		if (pool->home.bound)
			slat_prefer_node(chunk, CHUNK_BYTES, pool->home.node);
		/* A small guest should not pay for a whole huge page. This is only advice. */
		madvise(chunk, CHUNK_BYTES, is_first ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
		chunk->pool = pool;
		chunk->shift = shift;
		chunk->untouched = (header_bytes + SLAT_BIT(shift) - 1) >> shift;
	}
	pthread_mutex_lock(&heap->mutex);
	if (!chunk)
		return pool->open[shift];
	list_chunk(chunk);
	pool->chunks++;
	heap->chunks++;
	return chunk;
}

/* Drops the mutex meanwhile. */
static void drop_chunk(struct slat_table_heap *heap, struct slat_chunk *chunk)
{
	unlist_chunk(chunk);
	chunk->pool->chunks--;
	heap->chunks--;
	pthread_mutex_unlock(&heap->mutex);
	slat_unpoison(chunk, CHUNK_BYTES);
	munmap(chunk, CHUNK_BYTES);
	pthread_mutex_lock(&heap->mutex);
}

static struct slat_table_pool *find_or_add_pool(struct slat_table_heap *heap,
						struct slat_table_home home)
{
	struct slat_table_pool *pool;

	for (pool = heap->pools; pool; pool = pool->next)
		if (pool->home.node == home.node && pool->home.bound == home.bound)
			return pool;
	pool = calloc(1, sizeof(*pool));
	if (pool) {
		pool->home = home;
		pool->next = heap->pools;
		heap->pools = pool;
	}
	return pool;
}

static struct slat_table *take_from(struct slat_chunk *chunk)
{
	struct slat_table *table = chunk->free;

	if (table) {
		chunk->free = table->host_data[0];
		slat_unpoison(table->entries, SLAT_BIT(chunk->shift));
	} else {
		table = header_of(chunk, chunk->untouched);
		table->entries = piece_at(chunk, chunk->untouched++);
	}
	chunk->taken++;
	if (is_full(chunk))
		unlist_chunk(chunk);
	return table;
}

struct slat_table *slat_table_heap_take(struct slat_table_heap *heap, size_t bytes,
					struct slat_table_home home)
{
	unsigned int shift = slat_last_bit(bytes);
	struct slat_table *table = NULL;
	struct slat_chunk *chunk = NULL;
	struct slat_table_pool *pool;

	if (shift < MIN_SHIFT || shift >= SLAT_CHUNK_SHIFT)
		return NULL;
	pthread_mutex_lock(&heap->mutex);
	pool = find_or_add_pool(heap, home);
	if (pool)
		chunk = pool->open[shift] ? pool->open[shift] : add_chunk(heap, pool, shift);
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
		list_chunk(chunk);
	table->host_data[0] = chunk->free;
	chunk->free = table;
	chunk->trimmed = false;
	/* The only open chunk stays, or one table coming and going would map and unmap it. */
	if (!--chunk->taken && (chunk->next || chunk->pool->open[chunk->shift] != chunk))
		drop_chunk(heap, chunk);
	pthread_mutex_unlock(&heap->mutex);
}

struct slat_table_home slat_table_home_of(const struct slat_table *table)
{
	return chunk_of((uintptr_t)table)->pool->home;
}

/* The list of free tables runs through their headers, so it survives this. */
static void discard_free_pieces(struct slat_chunk *chunk)
{
	uint64_t is_free[MAX_PIECES / 64] = { 0 };
	size_t end = CHUNK_BYTES >> chunk->shift;

	for (struct slat_table *table = chunk->free; table; table = table->host_data[0]) {
		size_t piece = (size_t)(table - header_of(chunk, 0));

		is_free[piece / 64] |= SLAT_BIT(piece % 64);
	}
	/* Otherwise khugepaged would fill the holes again, to make a huge page. */
	madvise(chunk, CHUNK_BYTES, MADV_NOHUGEPAGE);
	/* Piece 0 holds headers, and so ends the last run. */
	for (size_t piece = chunk->untouched; piece--;) {
		if (is_free[piece / 64] & SLAT_BIT(piece % 64))
			continue;
		slat_discard_pages(piece_at(chunk, piece + 1), (end - piece - 1) << chunk->shift);
		end = piece;
	}
	chunk->trimmed = true;
}

/* Moves the chunks to a private list, so that the mutex can be dropped after each. */
static void trim_list(struct slat_table_heap *heap, struct slat_chunk **open)
{
	struct slat_chunk *waiting = *open, *chunk;

	if (!waiting)
		return;
	waiting->link = &waiting;
	*open = NULL;
	while ((chunk = waiting)) {
		unlist_chunk(chunk);
		list_chunk(chunk);
		if (!chunk->taken)
			drop_chunk(heap, chunk);
		else if (!chunk->trimmed)
			discard_free_pieces(chunk);
		pthread_mutex_unlock(&heap->mutex);
		pthread_mutex_lock(&heap->mutex);
	}
}

void slat_table_heap_trim(struct slat_table_heap *heap)
{
	pthread_mutex_lock(&heap->mutex);
	for (struct slat_table_pool *pool = heap->pools; pool; pool = pool->next)
		for (unsigned int shift = 0; shift < SLAT_CHUNK_SHIFT; shift++)
			trim_list(heap, &pool->open[shift]);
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
	slat_table_heap_trim(heap);
	while (heap->pools) {
		struct slat_table_pool *pool = heap->pools;

		heap->pools = pool->next;
		free(pool);
	}
}
