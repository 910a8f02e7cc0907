/* SPDX-License-Identifier: MIT */
/* The shrinker: it frees the spare tables of each VM's caches in turn, and never a live table. */
#include "pool/pool.h"

#include "config.h"

void slat_group_add(struct slat_cache_group *group, struct slat_cache *cache)
{
	slat_spin_lock(&group->lock, group->host);
	cache->next = group->caches;
	group->caches = cache;
	slat_spin_unlock(&group->lock);
}

void slat_group_remove(struct slat_cache_group *group, struct slat_cache *cache)
{
	struct slat_cache **link;

	slat_spin_lock(&group->lock, group->host);
	for (link = &group->caches; *link != cache; link = &(*link)->next)
		;
	*link = cache->next;
	slat_spin_unlock(&group->lock);
	slat_cache_trim(cache, 0);
}

size_t slat_group_count(struct slat_cache_group *group)
{
	size_t tables = 0;

	slat_spin_lock(&group->lock, group->host);
	for (const struct slat_cache *cache = group->caches; cache; cache = cache->next)
		if (!slat_cache_is_held(cache))
			tables += slat_cache_count(cache);
	slat_spin_unlock(&group->lock);
	return tables;
}

static size_t empty_group(struct slat_cache_group *group)
{
	struct slat_table *list = NULL;

	slat_spin_lock(&group->lock, group->host);
	for (struct slat_cache *cache = group->caches; cache; cache = cache->next)
		if (!slat_cache_is_held(cache))
			slat_cache_steal(cache, &list);
	slat_spin_unlock(&group->lock);
	return slat_free_tables(group->host, list, group->table_bytes);
}

static void leave(struct slat_cache_group *group, struct slat_shrinker *shrinker)
{
	struct slat_cache_group **link;

	slat_spin_lock(&shrinker->lock, &shrinker->host);
	for (link = &shrinker->groups; *link != group; link = &(*link)->next)
		;
	*link = group->next;
	if (shrinker->turn == group)
		shrinker->turn = group->next;
	shrinker->group_count--;
	slat_spin_unlock(&shrinker->lock);

	/*
	 * A scan that picked this group before it was unlisted may still be freeing its tables.
	 * Wait, so that the caller can destroy the VM. Pairs with the release in
	 * slat_shrinker_scan().
	 */
	while (__atomic_load_n(&group->visitors, __ATOMIC_ACQUIRE))
		slat_host_relax(group->host);
}

void slat_group_set_shrinker(struct slat_cache_group *group, struct slat_shrinker *shrinker)
{
	if (group->shrinker)
		leave(group, group->shrinker);
	group->shrinker = shrinker;
	if (!shrinker)
		return;

	slat_spin_lock(&shrinker->lock, &shrinker->host);
	group->next = shrinker->groups;
	shrinker->groups = group;
	shrinker->group_count++;
	slat_spin_unlock(&shrinker->lock);
}

static size_t count_groups(struct slat_shrinker *shrinker)
{
	size_t groups;

	slat_spin_lock(&shrinker->lock, &shrinker->host);
	groups = shrinker->group_count;
	slat_spin_unlock(&shrinker->lock);
	return groups;
}

/* The group whose turn it is, with one more visitor; or NULL. */
static struct slat_cache_group *visit_next(struct slat_shrinker *shrinker)
{
	struct slat_cache_group *group;

	slat_spin_lock(&shrinker->lock, &shrinker->host);
	group = shrinker->turn ? shrinker->turn : shrinker->groups;
	if (group) {
		shrinker->turn = group->next;
		__atomic_fetch_add(&group->visitors, 1, __ATOMIC_RELAXED);
	}
	slat_spin_unlock(&shrinker->lock);
	return group;
}

size_t slat_shrinker_scan(struct slat_shrinker *shrinker, size_t tables)
{
	size_t freed = 0;

	for (size_t left = count_groups(shrinker); left && freed < tables; left--) {
		struct slat_cache_group *group = visit_next(shrinker);

		if (!group)
			break;
		freed += empty_group(group);
		__atomic_fetch_sub(&group->visitors, 1, __ATOMIC_RELEASE);
	}
	return freed;
}

size_t slat_shrinker_count(struct slat_shrinker *shrinker)
{
	size_t tables = 0;

	slat_spin_lock(&shrinker->lock, &shrinker->host);
	for (struct slat_cache_group *group = shrinker->groups; group; group = group->next)
		tables += slat_group_count(group);
	slat_spin_unlock(&shrinker->lock);
	return tables;
}

enum slat_result slat_shrinker_create(const struct slat_host *host, struct slat_shrinker **shrinker)
{
	struct slat_shrinker *made;
	struct slat_host copy;
	enum slat_result result = slat_host_copy(&copy, host);

	if (result != SLAT_OK)
		return result;
	made = copy.alloc(copy.context, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	__builtin_memset(made, 0, sizeof(*made));
	made->host = copy;
	*shrinker = made;
	return SLAT_OK;
}

enum slat_result slat_shrinker_destroy(struct slat_shrinker *shrinker)
{
	if (!shrinker)
		return SLAT_OK;
	if (count_groups(shrinker))
		return SLAT_IN_USE;
	shrinker->host.free(shrinker->host.context, shrinker, sizeof(*shrinker));
	return SLAT_OK;
}
