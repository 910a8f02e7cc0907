/* SPDX-License-Identifier: MIT */
/* Making workers, and adding up what they counted. */
#include "tree/worker.h"

#include "config.h"
#include "pool/cache.h"
#include "tree/marks.h"

/* Whole cache lines, so that no two workers write the same one. */
#define WORKER_BYTES ((sizeof(struct slat_worker) + 63) / 64 * 64)

static void add_counter(int64_t *sum, const int64_t *part)
{
	__atomic_fetch_add(sum, __atomic_load_n(part, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

static void add_counts(struct slat_tree_counts *sum, const struct slat_tree_counts *part)
{
	for (unsigned int level = 0; level < SLAT_MAX_LEVELS; level++)
		add_counter(&sum->leaves[level], &part->leaves[level]);
	add_counter(&sum->tables, &part->tables);
	add_counter(&sum->remote_tables, &part->remote_tables);
}

void slat_worker_join(struct slat_worker *worker, struct slat_tree *tree, struct slat_cache *cache,
		      void *caller)
{
	*worker = (struct slat_worker){ .tree = tree, .cache = cache, .caller = caller };

	slat_spin_lock(&tree->workers_lock, &tree->host);
	worker->next = tree->workers;
	tree->workers = worker;
	slat_spin_unlock(&tree->workers_lock);
}

void slat_worker_leave(struct slat_worker *worker)
{
	struct slat_tree *tree = worker->tree;
	struct slat_worker **link;

	slat_spin_lock(&tree->workers_lock, &tree->host);
	for (link = &tree->workers; *link != worker; link = &(*link)->next)
		;
	*link = worker->next;
	add_counts(&tree->counts, &worker->counts);
	slat_spin_unlock(&tree->workers_lock);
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
	slat_worker_join(made, tree, copy.cache, copy.caller);
	*worker = made;
	return SLAT_OK;
}

void slat_worker_destroy(struct slat_worker *worker)
{
	struct slat_host host;

	if (!worker)
		return;
	/* Copied, because the tree can be destroyed as soon as its last worker has left. */
	host = worker->tree->host;
	slat_worker_leave(worker);
	host.free(host.context, worker, WORKER_BYTES);
}

bool slat_tree_has_workers(struct slat_tree *tree)
{
	bool any;

	slat_spin_lock(&tree->workers_lock, &tree->host);
	any = tree->workers != NULL;
	slat_spin_unlock(&tree->workers_lock);
	return any;
}

struct slat_tree_counts slat_tree_count(struct slat_tree *tree)
{
	struct slat_tree_counts sum = { .marked_tables = (int64_t)slat_marked_tables(tree) };

	slat_spin_lock(&tree->workers_lock, &tree->host);
	add_counts(&sum, &tree->counts);
	for (const struct slat_worker *worker = tree->workers; worker; worker = worker->next)
		add_counts(&sum, &worker->counts);
	slat_spin_unlock(&tree->workers_lock);
	return sum;
}
