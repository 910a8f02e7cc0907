/* SPDX-License-Identifier: MIT */
#include "pool/cache.h"

#include "config.h"

/* A cache that slat_cache_create() made, with its own copy of the host. */
struct standalone_cache {
	struct slat_cache cache;
	struct slat_host host;
};

enum slat_result slat_cache_create(const struct slat_host *host, size_t table_bytes,
				   struct slat_cache **cache)
{
	struct standalone_cache *made;
	struct slat_host copy;
	enum slat_result result = slat_host_copy(&copy, host);

	if (result != SLAT_OK)
		return result;
	if (table_bytes < sizeof(uint64_t) || (table_bytes & (table_bytes - 1)))
		return SLAT_BAD_TABLE_SIZE;

	made = copy.alloc(copy.context, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	made->host = copy;
	made->cache = (struct slat_cache){ .host = &made->host, .table_bytes = table_bytes };
	*cache = &made->cache;
	return SLAT_OK;
}

void slat_cache_destroy(struct slat_cache *cache)
{
	if (!cache)
		return;
	slat_cache_trim(cache, 0);
	cache->host->free(cache->host->context, cache, sizeof(struct standalone_cache));
}

enum slat_result slat_cache_fill(struct slat_cache *cache, size_t tables)
{
	while (cache->count < tables) {
		const struct slat_host *host = cache->host;
		struct slat_table *table = host->alloc_table(host->context, cache->table_bytes);

		if (!table)
			return SLAT_NO_MEMORY;
		slat_cache_put(cache, table);
	}
	return SLAT_OK;
}

void slat_cache_trim(struct slat_cache *cache, size_t tables)
{
	while (cache->count > tables)
		cache->host->free_table(cache->host->context, slat_cache_take(cache),
					cache->table_bytes);
}

size_t slat_cache_count(const struct slat_cache *cache)
{
	return cache->count;
}
