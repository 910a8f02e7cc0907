/* SPDX-License-Identifier: MIT */
/* The state of a tree, and of each thread that works on one. */
#ifndef SLAT_SRC_TREE_STATE_H
#define SLAT_SRC_TREE_STATE_H

#include <slat/tree.h>

#include "compiler.h"
#include "format/entry.h"
#include "pause.h"
#include "spin.h"

/* For a host that keeps its own record of each table. @caller is the worker's. */
struct slat_observer {
	/* @table is filled, and no other thread can see it yet. @ptep is about to point at it. */
	void (*before_link)(void *caller, struct slat_table *table, uint64_t *ptep);
	/* If @linked, another thread may have unlinked the table again already. */
	void (*after_link)(void *caller, struct slat_table *table, uint64_t replaced, bool linked);
	/* Comes before the lock is dropped. */
	void (*unlinked)(void *caller, struct slat_table *table);
	/* The length of the NX list changed. Comes under that list's lock. */
	void (*count_nx_tables)(void *context, int change);
	/* Faults added @count base pages to tables that were unlinked, and are now being freed. */
	void (*late_leaves)(void *context, int64_t count);
};

/* What NX recovery may remember of a tree. */
#define SLAT_NX_HISTORY_BYTES 32768U

/* See nx_list.h. */
struct slat_nx_list {
	struct slat_spin lock;
	uint16_t pass;
	size_t count;
	struct slat_table *oldest;
	struct slat_table *newest;
	/* Recovery's own, under the lock. It starts as zeros, and is NULL without the NX rule. */
	void *history;
};

struct slat_tree {
	/* Faults only read this part. */
	uint64_t *root_entries;
	/* slat_gpa_limit() if the geometry is plain, or else 0: one test lets the short paths in.
	 */
	uint64_t plain_gpa_limit;
	/* The same, or 0 if filling an empty entry takes a call of the host's. */
	uint64_t plain_fault_limit;
	/* The bits that no host address of a base page has. */
	uint64_t bad_hpa_bits;
	uint64_t offset_mask[SLAT_MAX_LEVELS + 1];
	/* Steps when a table is unlinked or the tree is retired. See slat_recent_table. */
	uint64_t generation;
	bool nx_huge_pages;
	/* Set in exclusive mode. */
	bool retired;
	unsigned int max_leaf_level;
	struct slat_format format;
	struct slat_host host;
	/* slat_new_leaf() of each type and set of permissions, or 0 if there is no such leaf. */
	uint64_t new_leaf[SLAT_MEMORY_TYPES][SLAT_RWX + 1];
	struct slat_table *root;
	size_t table_bytes;
	const struct slat_observer *observer;
	/* The host's, behind this struct. */
	size_t extra_bytes;

	/* One for the embedder, and one for each unlinked table that is still to be freed. */
	_Alignas(64) uint64_t references;
	/* Guards the list, and the sum over it. */
	struct slat_spin workers_lock;
	struct slat_worker *workers;
	/* What no listed worker has counted. */
	struct slat_tree_counts counts;
	struct slat_nx_list nx_list;
};

static inline unsigned int slat_top_level(const struct slat_tree *tree)
{
	return tree->format.levels - 1;
}

/* Stable under the lock. Atomic because lockless aging asks too. */
static inline bool slat_is_retired(const struct slat_tree *tree)
{
	return __atomic_load_n(&tree->retired, __ATOMIC_ACQUIRE);
}

static inline uint64_t slat_tree_generation(const struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_VERSION, tree);
	return __atomic_load_n(&tree->generation, __ATOMIC_ACQUIRE);
}

/* Comes after the change, and before a table that it unlinked is queued to be freed. */
static inline void slat_bump_generation(struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_NEW_VERSION, tree);
	__atomic_fetch_add(&tree->generation, 1, __ATOMIC_SEQ_CST);
}

static inline uint64_t slat_table_hpa(const struct slat_tree *tree, const struct slat_table *table)
{
	return (uintptr_t)table->entries - tree->host.table_offset;
}

/* For scans that follow no pointer. */
static inline uint64_t slat_peek_pte(const uint64_t *ptep)
{
	slat_pause_before(SLAT_TOUCH_ENTRY, ptep);
	return __atomic_load_n(ptep, __ATOMIC_RELAXED);
}

/* The entries of the table that @entry points at. */
static inline uint64_t *slat_entries_below(const struct slat_tree *tree, uint64_t entry)
{
	return (uint64_t *)(slat_address_of(&tree->format, entry) + tree->host.table_offset);
}

static inline struct slat_table *slat_table_below(const struct slat_tree *tree, uint64_t entry)
{
	return tree->host.find_table(tree->host.context,
				     SLAT_HPA(slat_address_of(&tree->format, entry)));
}

static inline void slat_relax(const struct slat_tree *tree)
{
	slat_host_relax(&tree->host);
}

/* What slat_table.disposal can hold. */

/* Faults may still be inside, and add to it. */
#define SLAT_FAULTS_MAY_RACE 1U
/* A dirty huge leaf stands for its leaves, so they need no report. */
#define SLAT_SKIP_AD_REPORT 2U
/* Every entry is a base page. Faults cannot add to it, and it needs no counting. */
#define SLAT_TABLE_IS_FULL 4U
/* A huge leaf maps its pages now, so their cache lines can stay. */
#define SLAT_SKIP_CACHE_CLEAN 8U
/* It is read before its flush. */
#define SLAT_READ_BEFORE_FLUSH 16U

/* One thread's state while it works on a tree. */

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
	uint64_t generation;
};

typedef void slat_pte_tracer(void *caller, uint64_t gpa, unsigned int level, uint64_t before,
			     uint64_t after);

struct slat_worker {
	struct slat_tree *tree;
	struct slat_cache *cache;
	void *caller;
	/* Optional. Hears of every PTE that changes, unless one of the short paths changes it. */
	slat_pte_tracer *trace_pte;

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

/* In a checking build, has the host make sure that the thread is in @mode or a stronger one. */
static inline void slat_assert_mode(const struct slat_worker *worker, enum slat_mode mode)
{
	if (SLAT_CHECKS_MODES && worker->tree->host.assert_mode)
		worker->tree->host.assert_mode(worker->caller, mode);
}

/* Only the worker writes its counters, so this needs no locked instruction. */
static inline void slat_count(int64_t *counter, int64_t change)
{
	__atomic_store_n(counter, *counter + change, __ATOMIC_RELAXED);
}

static inline void slat_count_leaves(struct slat_worker *worker, unsigned int level, int64_t change)
{
	slat_count(&worker->counts.leaves[level], change);
}

static inline void slat_trace_pte(struct slat_worker *worker, uint64_t gpa, unsigned int level,
				  uint64_t before, uint64_t after)
{
	if (slat_unlikely(worker->trace_pte))
		worker->trace_pte(worker->caller,
				  slat_round_down(&worker->tree->format, gpa, level), level, before,
				  after);
}

#endif
