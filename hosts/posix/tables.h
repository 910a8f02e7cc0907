/* SPDX-License-Identifier: MIT */
/* Memory for tables: aligned chunks, each with the headers of its tables at its start. */
#ifndef SLAT_POSIX_TABLES_H
#define SLAT_POSIX_TABLES_H

#include <pthread.h>
#include <slat/host.h>

#define SLAT_CHUNK_SHIFT 21U

struct slat_table_pool;

/* Tables share a chunk only if they have the same home. */
struct slat_table_home {
	int node;
	/* The kernel is asked to use that node. Otherwise the first write decides. */
	bool bound;
};

struct slat_table_heap {
	/* vCPUs take it to refill their caches, so no chunk is mapped or unmapped under it. */
	pthread_mutex_t mutex;
	/* One for each home that was ever asked for. */
	struct slat_table_pool *pools;
	size_t chunks;
};

void slat_table_heap_init(struct slat_table_heap *heap);

/* @bytes is a power of two, from 256 to 1 MiB. NULL if there is no memory. */
struct slat_table *slat_table_heap_take(struct slat_table_heap *heap, size_t bytes,
					struct slat_table_home home);
void slat_table_heap_give(struct slat_table_heap *heap, struct slat_table *table);

struct slat_table_home slat_table_home_of(const struct slat_table *table);

/* Gives the kernel the pages of every table that is not taken. */
void slat_table_heap_trim(struct slat_table_heap *heap);

/* As find_table() in host.h. */
struct slat_table *slat_table_heap_find(void *context, struct slat_hpa address);

/* Every table must have been given back. */
void slat_table_heap_release(struct slat_table_heap *heap);

#endif
