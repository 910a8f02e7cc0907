/* SPDX-License-Identifier: MIT */
#include "pool.h"

struct slat_table *slat_pool_take(struct slat_pool *pool)
{
	struct slat_table *table = pool->free;

	if (!pool->root_taken) {
		pool->root_taken = true;
		return pool->headers;
	}
	if (table) {
		pool->free = table->host_data[0];
	} else if (pool->touched < pool->capacity) {
		table = &pool->headers[1 + pool->touched];
		table->entries =
			(uint64_t *)(pool->first_table + (pool->touched++ << pool->table_shift));
	} else {
		return NULL;
	}
	pool->taken++;
	return table;
}

void slat_pool_give(struct slat_pool *pool, struct slat_table *table)
{
	if (table == pool->headers) {
		pool->root_taken = false;
		return;
	}
	table->host_data[0] = pool->free;
	pool->free = table;
	pool->taken--;
}

struct slat_table *slat_pool_header_of(const struct slat_pool *pool, const void *entries)
{
	if (entries == pool->headers->entries)
		return pool->headers;
	return &pool->headers[1 +
			      (((const char *)entries - pool->first_table) >> pool->table_shift)];
}
