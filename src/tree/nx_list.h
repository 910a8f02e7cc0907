/* SPDX-License-Identifier: MIT */
/*
 * The list of tables that were made for a fetch under the NX rule, oldest first. Shared mode.
 *
 * A table leaves the list before it is queued to be freed, so one that is found there stays
 * readable until the mode is left. The list's lock covers a few stores, and never a walk or a
 * flush.
 */
#ifndef SLAT_SRC_TREE_NX_LIST_H
#define SLAT_SRC_TREE_NX_LIST_H

#include "tree/state.h"

/* What slat_table.mark can hold. Once the table is linked it only changes under the list's lock. */
enum slat_nx_state {
	/* For good: it was not made for a fetch, or it was unlinked or given up on. */
	SLAT_NX_NONE,
	/* The fault that links it has not listed it yet. */
	SLAT_NX_PENDING,
	SLAT_NX_LISTED,
};

static inline enum slat_nx_state slat_nx_state(const struct slat_table *table)
{
	slat_pause_before(SLAT_TOUCH_MARK, table);
	return (enum slat_nx_state)__atomic_load_n(&table->mark, __ATOMIC_ACQUIRE);
}

static inline void slat_nx_list_lock(struct slat_tree *tree)
{
	slat_pause_before(SLAT_TOUCH_MARKS_LOCK, tree);
	slat_spin_lock(&tree->nx_list.lock, &tree->host);
}

static inline void slat_nx_list_unlock(struct slat_tree *tree)
{
	slat_spin_unlock(&tree->nx_list.lock);
}

/* Lists a table that has just been linked, unless another thread has unlinked it again. */
void slat_nx_list_add(struct slat_tree *tree, struct slat_table *table);

/* Returns whether the table was marked. */
bool slat_nx_list_remove(struct slat_tree *tree, struct slat_table *table);

/* With the list locked. Sends the oldest table to the back and returns it, or NULL. */
struct slat_table *slat_nx_list_rotate(struct slat_tree *tree);

/* Exclusive. What is wrong with the list, given how many marked tables are reachable; or NULL. */
const char *slat_nx_list_check(const struct slat_tree *tree, int64_t reachable);

#endif
