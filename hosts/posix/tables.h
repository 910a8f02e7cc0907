/* SPDX-License-Identifier: MIT */
/* Memory for tables: aligned chunks, each with the headers of its tables at its start. */
#ifndef SLAT_POSIX_TABLES_H
#define SLAT_POSIX_TABLES_H

#include <pthread.h>
#include <slat/host.h>

#define SLAT_CHUNK_SHIFT 21U

struct slat_chunk;

struct slat_table_heap {
	pthread_mutex_t mutex;
	/* The chunks that have room, by the log2 of their tables' size. */
	struct slat_chunk *open[SLAT_CHUNK_SHIFT];
	size_t chunks;
};

/* @bytes is a power of two, from 256 to 1 MiB. NULL if there is no memory. */
struct slat_table *slat_table_heap_take(struct slat_table_heap *heap, size_t bytes);
void slat_table_heap_give(struct slat_table_heap *heap, struct slat_table *table);

/* As find_table() in host.h. */
struct slat_table *slat_table_heap_find(void *context, struct slat_hpa address);

/* Every table must have been given back. */
void slat_table_heap_release(struct slat_table_heap *heap);

#endif
