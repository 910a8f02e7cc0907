/* SPDX-License-Identifier: MIT */
/*
 * Caches of table pages. Nothing allocates under the lock: an operation takes its tables from a
 * cache that was filled beforehand. One thread uses a cache at a time.
 */
#ifndef SLAT_POOL_H
#define SLAT_POOL_H

#include <slat/host.h>

struct slat_cache;

/* Unlocked. An empty cache for tables of slat_format_table_bytes(). Copies @host. */
SLAT_MUST_CHECK enum slat_result slat_cache_create(const struct slat_host *host, size_t table_bytes,
						   struct slat_cache **cache);

/* Unlocked. Frees the cache and its tables. NULL is ignored. */
void slat_cache_destroy(struct slat_cache *cache);

/*
 * Unlocked. Allocates until the cache holds @tables, and keeps what it got on SLAT_NO_MEMORY.
 * A fault needs at most one table less than the format has levels.
 */
SLAT_MUST_CHECK enum slat_result slat_cache_fill(struct slat_cache *cache, size_t tables);

/* Any mode. Frees all but @tables. */
void slat_cache_trim(struct slat_cache *cache, size_t tables);

/* Any mode. */
size_t slat_cache_count(const struct slat_cache *cache);

#endif
