/* SPDX-License-Identifier: MIT */
/* A tree's own state. */
#ifndef SLAT_SRC_TREE_TREE_H
#define SLAT_SRC_TREE_TREE_H

#include <slat/tree.h>

#include "compiler.h"
#include "format/entry.h"
#include "pause.h"
#include "spin.h"

/*
 * For a host that is built together with the engine and keeps its own record of each table, as
 * KVM does. @caller is the worker's, and @context the host's.
 */
struct slat_observer {
	/* @table is filled, and no other thread can see it yet. */
	void (*before_link)(void *caller, struct slat_table *table, uint64_t *slot);
	/* If @linked, another thread may have unlinked the table again already. */
	void (*after_link)(void *caller, struct slat_table *table, uint64_t replaced, bool linked);
	/* Comes before the lock is dropped. */
	void (*unlinked)(void *caller, struct slat_table *table);
	/* The count of marked tables changed. Comes under the lock of their list. */
	void (*count_marked)(void *context, int change);
	/* Faults added @count base pages to tables that were unlinked, and are now being freed. */
	void (*late_leaves)(void *context, int64_t count);
};

/* See marks.h. */
struct slat_marks {
	struct slat_spin lock;
	uint16_t pass;
	size_t count;
	struct slat_table *oldest;
	struct slat_table *newest;
	/* From host.alloc(), and freed with the tree. Without it there is no back-off. */
	struct slat_backoff *backoff;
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
	uint64_t shape_version;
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

	/* One for the embedder, and one for each unlinked table that is still to be freed. */
	_Alignas(64) uint64_t references;
	/* Guards the list, and the sum over it. */
	struct slat_spin workers_lock;
	struct slat_worker *workers;
	/* What no listed worker has counted. */
	struct slat_tree_counts counts;
	struct slat_marks marks;
};

/* Frees the handle, once the tables are gone. */
void slat_tree_free(struct slat_tree *tree);

static inline unsigned int slat_top_level(const struct slat_tree *tree)
{
	return tree->format.levels - 1;
}

/* Stable under the lock. Atomic because lockless aging asks too. */
static inline bool slat_is_retired(const struct slat_tree *tree)
{
	return __atomic_load_n(&tree->retired, __ATOMIC_ACQUIRE);
}

static inline uint64_t slat_shape_version(const struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_VERSION, tree);
	return __atomic_load_n(&tree->shape_version, __ATOMIC_ACQUIRE);
}

/* Comes after the change, and before a table that it unlinked is queued to be freed. */
static inline void slat_note_new_shape(struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_NEW_VERSION, tree);
	__atomic_fetch_add(&tree->shape_version, 1, __ATOMIC_SEQ_CST);
}

/* Exclusive. The caller sees to it that nothing of the tree is cached once the lock is dropped. */
static inline void slat_mark_retired(struct slat_tree *tree)
{
	__atomic_store_n(&tree->retired, true, __ATOMIC_RELEASE);
	slat_note_new_shape(tree);
}

static inline uint64_t slat_table_hpa(const struct slat_tree *tree, const struct slat_table *table)
{
	return (uintptr_t)table->entries - tree->host.table_offset;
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

#endif
