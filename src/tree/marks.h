/* SPDX-License-Identifier: MIT */
/*
 * The list of tables that were made for a fetch under the NX rule, oldest first. Shared mode.
 *
 * A table leaves the list before it is queued to be freed, so one that is found there stays
 * readable until the mode is left. The list's lock covers a few stores, and never a walk or a
 * flush.
 */
#ifndef SLAT_SRC_TREE_MARKS_H
#define SLAT_SRC_TREE_MARKS_H

#include "tree/tree.h"

/* What slat_table.mark can hold. Once the table is linked it only changes under the list's lock. */
enum slat_mark {
	/* For good: it was not made for a fetch, or it was unlinked or given up on. */
	SLAT_UNMARKED,
	/* The fault that links it has not listed it yet. */
	SLAT_MARK_PENDING,
	SLAT_MARK_LISTED,
};

static inline enum slat_mark slat_mark_of(const struct slat_table *table)
{
	slat_pause_before(SLAT_TOUCH_MARK, table);
	return (enum slat_mark)__atomic_load_n(&table->mark, __ATOMIC_ACQUIRE);
}

/* Any mode. */
static inline size_t slat_marked_tables(const struct slat_tree *tree)
{
	return __atomic_load_n(&tree->marks.count, __ATOMIC_RELAXED);
}

/* Lists a table that has just been linked, unless another thread has unlinked it again. */
void slat_list_marked(struct slat_tree *tree, struct slat_table *table);

/* Returns whether the table was marked. */
bool slat_unmark(struct slat_tree *tree, struct slat_table *table);

/* Returns how many turns the pass has. */
size_t slat_begin_pass(struct slat_tree *tree, unsigned int ratio);

/*
 * Sends the oldest table to the back and returns it, or NULL. With a @ratio, the back-off may clear
 * *@due.
 */
struct slat_table *slat_next_turn(struct slat_tree *tree, unsigned int ratio, bool *due);

/* Exclusive. What is wrong with the list, given how many marked tables are reachable; or NULL. */
const char *slat_check_marks(const struct slat_tree *tree, int64_t reachable);

#endif
