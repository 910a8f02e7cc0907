/* SPDX-License-Identifier: MIT */
/*
 * The NX list: tables that the iTLB multihit mitigation made by splitting a huge page for a fetch,
 * oldest first. It is KVM's possible_nx_huge_pages. Shared mode.
 *
 * A table leaves the list before it is queued to be freed, so one that is found there stays
 * readable until the mode is left. The list's lock never covers a walk or a TLB flush.
 */
#ifndef SLAT_SRC_TREE_NX_LIST_H
#define SLAT_SRC_TREE_NX_LIST_H

#include "tree/state.h"

/* The values of slat_table.mark. In a linked table, it changes under the list's lock. */
enum slat_nx_state {
	/* Not an NX split, or it was unlinked, or recovery gave up on it. */
	SLAT_NX_NONE,
	/* The fault that links it has not listed it yet. */
	SLAT_NX_PENDING,
	SLAT_NX_LISTED,
};

static inline enum slat_nx_state slat_nx_state(const struct slat_table *table)
{
	slat_pause_before(SLAT_TOUCH_NX_STATE, table);
	return (enum slat_nx_state)__atomic_load_n(&table->mark, __ATOMIC_ACQUIRE);
}

static inline void slat_nx_list_lock(struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_NX_LOCK, tree);
	slat_spin_lock(&tree->nx_list.lock, &tree->host);
}

static inline void slat_nx_list_unlock(struct slat_tree *tree)
{
	slat_spin_unlock(&tree->nx_list.lock);
}

/* Lists a table that has just been linked, unless another thread has unlinked it again. */
void slat_nx_list_add(struct slat_tree *tree, struct slat_table *table);

/* Returns whether the table was listed or pending. */
bool slat_nx_list_remove(struct slat_tree *tree, struct slat_table *table);

/* With the list locked. Sends the oldest table to the back and returns it, or NULL. */
struct slat_table *slat_nx_list_rotate(struct slat_tree *tree);

/* Exclusive. What is wrong with the list, given how many NX splits are @reachable; or NULL. */
const char *slat_nx_list_check(const struct slat_tree *tree, int64_t reachable);

#endif
