/* SPDX-License-Identifier: MIT */
/*
 * NX recovery. It is a merge like any other, so it is as safe beside faults: one that is inside the
 * table adds to a table that is on its way out, and the guest faults again.
 */
#include "tree/arguments.h"
#include "tree/descend.h"
#include "tree/detach.h"
#include "tree/marks.h"
#include "tree/merge.h"
#include "tree/walk.h"

#define RECOVER_FLAGS (SLAT_RANGE_FLAGS | SLAT_RECOVER_NO_BACKOFF | SLAT_RECOVER_BY_DROPPING)

/*
 * A table with tables below it cannot be merged, and dropping it would be work without a bound. If
 * one of them is marked, that may change in its turn.
 */
static enum slat_merge_verdict mind_children(const struct slat_tree *tree,
					     const struct slat_table *table,
					     enum slat_merge_verdict verdict)
{
	const struct slat_format *format = &tree->format;

	for (unsigned int i = 0; table->level && i < slat_entries_in(format, table->level); i++) {
		uint64_t entry = slat_read(&table->entries[i]);

		if (slat_is_frozen(format, entry))
			return SLAT_MERGE_LATER;
		if (!slat_is_table(format, entry, table->level))
			continue;
		/* A child is unlinked before it is unmarked: another pass may just have taken it.
		 */
		if (slat_mark_of(slat_table_below(tree, entry)) != SLAT_UNMARKED ||
		    ((slat_read(&table->entries[i]) ^ entry) & ~format->table_accessed))
			return SLAT_MERGE_LATER;
		verdict = SLAT_MERGE_KEEP;
	}
	return verdict;
}

static bool is_empty(const struct slat_format *format, const struct slat_table *table)
{
	for (unsigned int i = 0; i < slat_entries_in(format, table->level); i++) {
		uint64_t entry = slat_peek(&table->entries[i]);

		if (slat_is_present(format, entry) || slat_is_frozen(format, entry))
			return false;
	}
	return true;
}

/*
 * An empty table is dropped, which costs the guest nothing. Its fault may be about to fill it, and
 * without its mark it would then stay for good.
 */
static enum slat_merge_verdict verdict_on(struct slat_worker *worker,
					  const struct slat_table *table, slat_merge_judge *judge,
					  unsigned int flags)
{
	enum slat_merge_verdict verdict = SLAT_MERGE_IF_FULL;

	if (judge)
		verdict = judge(worker->caller, SLAT_GPA(table->gpa), table->level + 1U);
	if (!slat_verdict_acts(verdict))
		return verdict;
	if ((flags & SLAT_RECOVER_BY_DROPPING) || is_empty(&worker->tree->format, table))
		verdict = SLAT_MERGE_DROP;
	return mind_children(worker->tree, table, verdict);
}

/* Whether a fetch has split one of its leaves since @verdict, and so spoilt the merge for now. */
static bool was_split_for_a_fetch(const struct slat_tree *tree, const struct slat_table *table,
				  enum slat_merge_verdict verdict)
{
	return slat_verdict_acts(verdict) &&
	       mind_children(tree, table, verdict) == SLAT_MERGE_LATER;
}

static void recover_table(struct slat_worker *worker, struct slat_table *table,
			  enum slat_merge_verdict verdict, struct slat_recovery *recovery)
{
	enum slat_table_fate fate =
		slat_verdict_acts(verdict) ? SLAT_TABLE_CHANGED : SLAT_TABLE_KEPT;
	struct slat_place place;

	/* Hardware marks the entry as it walks through. Whoever unlinked the table unmarks it. */
	while (fate == SLAT_TABLE_CHANGED && slat_find_link(worker->tree, table, &place))
		fate = slat_merge_table(worker, &place, verdict, NULL);

	if (fate == SLAT_TABLE_MERGED)
		recovery->merged++;
	else if (fate == SLAT_TABLE_DROPPED)
		recovery->dropped++;
	else if (fate == SLAT_TABLE_KEPT && was_split_for_a_fetch(worker->tree, table, verdict))
		recovery->postponed++;
	else if (fate == SLAT_TABLE_KEPT)
		recovery->unmarked += slat_unmark(worker->tree, table);
}

enum slat_result slat_recover(struct slat_worker *worker, unsigned int ratio,
			      slat_merge_judge *judge, unsigned int flags,
			      struct slat_recovery *recovery)
{
	struct slat_tree *tree = worker->tree;
	struct slat_recovery done = { .merged = 0 };

	if (flags & ~RECOVER_FLAGS)
		return SLAT_BAD_FLAGS;
	if (!ratio)
		return SLAT_BAD_RATIO;

	/* The tree can be retired during a yield. */
	for (size_t turns = slat_begin_pass(tree, ratio); turns-- && !slat_is_retired(tree);) {
		bool due = false;
		struct slat_table *table =
			slat_next_turn(tree, flags & SLAT_RECOVER_NO_BACKOFF ? 0 : ratio, &due);
		enum slat_merge_verdict verdict;

		if (!table)
			break;
		verdict = due ? verdict_on(worker, table, judge, flags) : SLAT_MERGE_LATER;
		if (verdict == SLAT_MERGE_LATER)
			done.postponed++;
		else
			recover_table(worker, table, verdict, &done);
		if (turns && !(flags & SLAT_NO_YIELD))
			slat_offer_to_yield(worker);
	}
	slat_end_operation(worker, flags);

	if (recovery)
		*recovery = done;
	return slat_is_retired(tree) ? SLAT_RETIRED : SLAT_OK;
}
