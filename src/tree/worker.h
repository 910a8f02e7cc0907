/* SPDX-License-Identifier: MIT */
/* One thread's state while it works on a tree. */
#ifndef SLAT_SRC_TREE_WORKER_H
#define SLAT_SRC_TREE_WORKER_H

#include "tree/tree.h"

/* Empty while end is 0. */
struct slat_pending_flush {
	uint64_t start;
	uint64_t end;
	unsigned int leaf_level;
	bool tables;
};

/* Tables that were unlinked, oldest first. Empty whenever the lock is dropped. */
struct slat_batch {
	struct slat_table *first;
	struct slat_table *last;
	unsigned int count;
};

/*
 * The last-level table of the latest page that the worker faulted in or aged. The version is read
 * before the walk that finds the table, and steps before the table is queued to be freed. So a call
 * that still sees it is in a critical section that the free will wait for. At worst the table has
 * just been unlinked, as it can be under any walk.
 */
struct slat_recent_table {
	/* NULL if there is none. */
	uint64_t *entries;
	uint64_t gpa;
	uint64_t shape_version;
};

typedef void slat_watcher(void *caller, uint64_t gpa, unsigned int level, uint64_t before,
			  uint64_t after);

/*
 * A host that is built together with the engine may keep one on its stack, starting with no counts,
 * flush or batch. It then adds up the counts itself.
 */
struct slat_worker {
	struct slat_tree *tree;
	struct slat_cache *cache;
	void *caller;
	/*
	 * Optional, and slow. Hears of every entry that changes, unless slat_fault() or
	 * slat_fast_fault() changes it: it is for a host that makes its own leaves.
	 */
	slat_watcher *watcher;

	struct slat_recent_table recent;
	struct slat_tree_counts counts;
	struct slat_pending_flush flush;
	/* Those that are still to be read. */
	struct slat_batch detached;
	/*
	 * Those that only await the pending flush. Full batches hang from the newest one's first
	 * table, by their own first table's previous.
	 */
	struct slat_batch drained;
	struct slat_worker *next;
};

/* A worker on the caller's memory, whose counts the tree adds up. */
void slat_worker_join(struct slat_worker *worker, struct slat_tree *tree, struct slat_cache *cache,
		      void *caller);
void slat_worker_leave(struct slat_worker *worker);
bool slat_tree_has_workers(struct slat_tree *tree);

/* Only the worker writes its counters, so this needs no locked instruction. */
static inline void slat_count(int64_t *counter, int64_t change)
{
	__atomic_store_n(counter, *counter + change, __ATOMIC_RELAXED);
}

static inline void slat_count_leaves(struct slat_worker *worker, unsigned int level, int64_t change)
{
	slat_count(&worker->counts.leaves[level], change);
}

static inline void slat_tell_watcher(struct slat_worker *worker, uint64_t gpa, unsigned int level,
				     uint64_t before, uint64_t after)
{
	if (slat_unlikely(worker->watcher))
		worker->watcher(worker->caller, slat_round_down(&worker->tree->format, gpa, level),
				level, before, after);
}

#endif
