/* SPDX-License-Identifier: MIT */
/* Topping up a cache of tables, since nothing may allocate under the lock. */
#include "seam.h"

void slat_restock(const struct slat_supply *supply)
{
	struct slat_cache *cache = supply->cache;

	supply->limit_expiring(supply->caller);
	cache->ran_out =
		slat_cache_fill(cache, supply->tables) != SLAT_OK && !slat_cache_count(cache);
}

static bool try_refill(const struct slat_supply *supply)
{
	supply->limit_expiring(supply->caller);
	for (bool first = true; !slat_cache_try_refill(supply->cache, supply->tables);
	     first = false)
		if (!supply->wait_for_tables || !supply->wait_for_tables(supply->caller, first))
			return false;
	return true;
}

/*
 * A fault learns its NUMA node only from its page, so a cache that was topped up can still miss.
 * Shrinkers skip the cache meanwhile, or they could starve the operation.
 */
bool slat_retry_with_tables(const struct slat_supply *supply, bool (*attempt)(void *context),
			    void *context)
{
	bool has_tables;

	slat_cache_hold(supply->cache, true);
	do
		has_tables = try_refill(supply);
	while (has_tables && !attempt(context));
	slat_cache_hold(supply->cache, false);
	return has_tables;
}
