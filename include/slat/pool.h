/* SPDX-License-Identifier: MIT */
/*
 * Caches of table pages, and giving idle ones back. Nothing allocates under the lock: an operation
 * takes its tables from a cache that was filled beforehand. One thread uses a cache at a time.
 */
#ifndef SLAT_POOL_H
#define SLAT_POOL_H

#include <slat/host.h>

SLAT_BEGIN_DECLS

/* Caches */

struct slat_cache;

/* A cache keeps tables for this many NUMA nodes. A further one takes the place of another. */
#define SLAT_CACHE_NODES 16U

/* Unlocked. An empty cache for tables of slat_format_table_bytes(). Copies @host. */
SLAT_MUST_CHECK enum slat_result slat_cache_create(const struct slat_host *host, size_t table_bytes,
						   struct slat_cache **cache);

/* Unlocked. Frees the cache and its tables. NULL is ignored. */
void slat_cache_destroy(struct slat_cache *cache);

/*
 * Unlocked. Allocates until the cache holds @tables for each node that was last asked of it, or at
 * first for memory with no node. Keeps what it got on SLAT_NO_MEMORY. A fault needs at most one
 * table less than the format has levels.
 */
SLAT_MUST_CHECK enum slat_result slat_cache_fill(struct slat_cache *cache, size_t tables);

/* Any mode. Frees all but @tables for each node. */
void slat_cache_trim(struct slat_cache *cache, size_t tables);

/* Any thread, any mode. For all nodes together. */
size_t slat_cache_count(const struct slat_cache *cache);

/*
 * Any thread, any mode. Frees the cache's tables, and returns how many. Neither this nor the
 * cache's user waits for the other: at worst an operation gets SLAT_NO_TABLES.
 */
size_t slat_cache_shrink(struct slat_cache *cache);

/* Shrinkers: the same for the caches of several VMs. See slat_vm_set_shrinker(). */

struct slat_shrinker;

/* Unlocked. Copies @host, which only has to provide memory. */
SLAT_MUST_CHECK enum slat_result slat_shrinker_create(const struct slat_host *host,
						      struct slat_shrinker **shrinker);

/* Unlocked. SLAT_IN_USE while it has VMs. NULL is ignored. */
enum slat_result slat_shrinker_destroy(struct slat_shrinker *shrinker);

/* Any thread, any mode. The idle tables that a scan could free. */
size_t slat_shrinker_count(struct slat_shrinker *shrinker);

/*
 * Any thread, any mode. Empties the caches of one VM after another, from where the last scan
 * stopped, until it has freed at least @tables or has been to each. Returns how many it freed.
 */
size_t slat_shrinker_scan(struct slat_shrinker *shrinker, size_t tables);

SLAT_END_DECLS

#endif
