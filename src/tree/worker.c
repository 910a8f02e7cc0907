/* SPDX-License-Identifier: MIT */
/* Making workers, and adding up what they counted. */
#include "tree/worker.h"

#include "config.h"
#include "pool/cache.h"

/* Whole cache lines, so that no two workers write the same one. */
#define WORKER_BYTES ((sizeof(struct slat_worker) + 63) / 64 * 64)

static void lock_workers(struct slat_tree *tree)
{
	while (__atomic_exchange_n(&tree->workers_locked, true, __ATOMIC_ACQUIRE))
		slat_relax(tree);
}

static void unlock_workers(struct slat_tree *tree)
{
	__atomic_store_n(&tree->workers_locked, false, __ATOMIC_RELEASE);
}

static void add_counter(int64_t *sum, const int64_t *part)
{
	__atomic_fetch_add(sum, __atomic_load_n(part, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

static void add_counts(struct slat_tree_counts *sum, const struct slat_tree_counts *part)
{
	for (unsigned int level = 0; level < SLAT_MAX_LEVELS; level++)
		add_counter(&sum->leaves[level], &part->leaves[level]);
	add_counter(&sum->tables, &part->tables);
}

enum slat_result slat_worker_create(struct slat_tree *tree, const struct slat_worker_config *config,
				    struct slat_worker **worker)
{
	struct slat_worker_config copy;
	struct slat_worker *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result != SLAT_OK)
		return result;
	if (copy.cache && copy.cache->table_bytes != tree->table_bytes)
		return SLAT_BAD_TABLE_SIZE;

	made = tree->host.alloc(tree->host.context, WORKER_BYTES);
	if (!made)
		return SLAT_NO_MEMORY;
	*made = (struct slat_worker){ .tree = tree, .cache = copy.cache, .caller = copy.caller };

	lock_workers(tree);
	made->next = tree->workers;
	__atomic_store_n(&tree->workers, made, __ATOMIC_RELAXED);
	unlock_workers(tree);
	*worker = made;
	return SLAT_OK;
}

void slat_worker_destroy(struct slat_worker *worker)
{
	struct slat_worker **link;
	struct slat_tree *tree;

	if (!worker)
		return;
	tree = worker->tree;

	lock_workers(tree);
	for (link = &tree->workers; *link != worker; link = &(*link)->next)
		;
	__atomic_store_n(link, worker->next, __ATOMIC_RELAXED);
	add_counts(&tree->counts, &worker->counts);
	unlock_workers(tree);
	tree->host.free(tree->host.context, worker, WORKER_BYTES);
}

struct slat_tree_counts slat_tree_count(struct slat_tree *tree)
{
	struct slat_tree_counts sum = { .tables = 0 };

	lock_workers(tree);
	add_counts(&sum, &tree->counts);
	for (const struct slat_worker *worker = tree->workers; worker; worker = worker->next)
		add_counts(&sum, &worker->counts);
	unlock_workers(tree);
	return sum;
}
