/* SPDX-License-Identifier: MIT */
/* A fixed number of tables, and the root. The caller serialises taking and giving. */
#ifndef SLAT_BLOCK_POOL_H
#define SLAT_BLOCK_POOL_H

#include <slat/host.h>

struct slat_pool {
	/* The first is the root's. */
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
