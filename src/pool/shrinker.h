/* SPDX-License-Identifier: MIT */
/*
 * A shrinker visits groups of caches, one for each VM. It shares no lock with an operation: those
 * here are otherwise only taken to add and remove members.
 */
#ifndef SLAT_SRC_POOL_SHRINKER_H
#define SLAT_SRC_POOL_SHRINKER_H

#include "pool/cache.h"
#include "spin.h"

/* Starts as zeros but for the first two, which its caches share. */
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
