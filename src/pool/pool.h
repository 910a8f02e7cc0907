/* SPDX-License-Identifier: MIT */
/*
 * A cache of table pages, like KVM's kvm_mmu_memory_cache, with a free list (a shelf) for each NUMA
 * node. Whoever wants a list takes all of it with one atomic exchange. The cache's user puts back
 * what is left and a shrinker does not, so neither ever waits for the other.
 */
#ifndef SLAT_SRC_POOL_POOL_H
#define SLAT_SRC_POOL_POOL_H

#include <slat/pool.h>

#include "spin.h"

#define SLAT_SHELVES (1 + SLAT_CACHE_NODES)

struct slat_shelf {
	struct slat_table *tables;
	/* Means nothing while there are no tables. */
	uint32_t count;
	/* The node that its tables were requested from. They may lie elsewhere. */
	int node;
};

struct slat_cache {
	const struct slat_host *host;
	size_t table_bytes;

	/* Bit n is for shelf n: those used since the last fill, and those that the fill stocked. */
	uint32_t asked;
	uint32_t stocked;
	/* How many nodes have been given a shelf. Shelves are reused round-robin. */
	uint64_t nodes;
	/* Since the last fill: a shelf was emptied; a take found no table for missed_node. */
	bool ran_out;
	bool missed;
	int missed_node;
	/* An operation is waiting for these tables, so shrinkers skip the cache. Only a hint. */
	bool held;
	/* A table was requested from shelf 0, so it is not just stocked on speculation. */
	bool needs_any_node;
	/* The page that the next take is likely to return. Only good for prefetching. */
	const uint64_t *upcoming;

	/* Shelf 0 is for memory with no node, whatever its own field says. */
	struct slat_shelf shelves[SLAT_SHELVES];
	/* In its group. */
	struct slat_cache *next;
};

/* An empty cache on the host's own memory. @host must outlive it. */
static inline void slat_cache_init(struct slat_cache *cache, const struct slat_host *host,
				   size_t table_bytes)
{
	*cache = (struct slat_cache){ .host = host, .table_bytes = table_bytes };
}

static inline int slat_valid_node(int node)
{
	return node >= 0 && node <= SLAT_MAX_NODE ? node : SLAT_NO_NODE;
}

/* A table with arbitrary contents for a valid @node; or NULL, and the next fill provides for it. */
struct slat_table *slat_cache_take(struct slat_cache *cache, int node);

/* Gives back what slat_cache_take() has just returned. */
void slat_cache_put(struct slat_cache *cache, struct slat_table *table, int node);

/* Unlocked, after a take has missed. Fills the cache. False if not even that take can succeed. */
bool slat_cache_try_refill(struct slat_cache *cache, size_t tables);

/* Empties the cache, and forgets which nodes it was asked for, so that no fill stocks them. */
void slat_cache_start_over(struct slat_cache *cache);

static inline void slat_cache_hold(struct slat_cache *cache, bool held)
{
	__atomic_store_n(&cache->held, held, __ATOMIC_RELAXED);
}

static inline bool slat_cache_is_held(const struct slat_cache *cache)
{
	return __atomic_load_n(&cache->held, __ATOMIC_RELAXED);
}

/* Any thread. Moves the cache's tables to the front of *@list. */
void slat_cache_steal(struct slat_cache *cache, struct slat_table **list);

/* Returns how many there were. */
size_t slat_free_tables(const struct slat_host *host, struct slat_table *list, size_t table_bytes);

/*
 * A shrinker visits groups of caches, one for each VM. It shares no lock with an operation: those
 * here are otherwise only taken to add and remove members.
 */

/* The owner sets host and table_bytes, which all its caches share, and zeroes the rest. */
struct slat_cache_group {
	const struct slat_host *host;
	size_t table_bytes;

	struct slat_spin lock;
	struct slat_cache *caches;

	struct slat_shrinker *shrinker;
	/* Under the shrinker's lock. */
	struct slat_cache_group *next;
	/* Scans that are freeing its tables, and so need its host. */
	unsigned int visitors;
};

/* A host that is built together with the engine may embed one, as zeros. */
struct slat_shrinker {
	/* For relax(), and to free the shrinker. */
	struct slat_host host;
	struct slat_spin lock;
	struct slat_cache_group *groups;
	size_t group_count;
	/* NULL means the first. */
	struct slat_cache_group *turn;
};

void slat_group_add(struct slat_cache_group *group, struct slat_cache *cache);

/* Also empties the cache. */
void slat_group_remove(struct slat_cache_group *group, struct slat_cache *cache);

/* The tables in those of its caches that are not held. */
size_t slat_group_count(struct slat_cache_group *group);

/* Moves the group to @shrinker, which may be NULL. The one before is done with it on return. */
void slat_group_set_shrinker(struct slat_cache_group *group, struct slat_shrinker *shrinker);

#endif
