/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_POOL_CACHE_H
#define SLAT_SRC_POOL_CACHE_H

#include <slat/pool.h>

/* A host that is built together with the engine may keep one on its stack. */
struct slat_cache {
	const struct slat_host *host;
	size_t table_bytes;
	struct slat_table *tables;
	size_t count;
};

static inline void slat_cache_put(struct slat_cache *cache, struct slat_table *table)
{
	table->next = cache->tables;
	cache->tables = table;
	cache->count++;
}

/* A table with arbitrary contents, or NULL. */
static inline struct slat_table *slat_cache_take(struct slat_cache *cache)
{
	struct slat_table *table = cache->tables;

	if (table) {
		cache->tables = table->next;
		cache->count--;
	}
	return table;
}

#endif
