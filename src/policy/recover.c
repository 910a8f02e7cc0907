/* SPDX-License-Identifier: MIT */
/*
 * Recovering huge pages that the iTLB multihit mitigation (nx_huge_pages) split. Each is an
 * ordinary merge, and as safe beside faults: one that is still inside adds a leaf to a table that
 * is being freed, and the guest faults again.
 */
#include "policy/policy.h"
#include "tree/arguments.h"
#include "tree/ops.h"
#include "tree/walk.h"

#define RECOVER_FLAGS (SLAT_RANGE_FLAGS | SLAT_RECOVER_NO_BACKOFF | SLAT_RECOVER_BY_DROPPING)

/* Each strike makes the wait four times as long: a range sits out 3, 15 and then 63 turns. */
#define MAX_STRIKES 3U
/* Well short of where the count of passes wraps. */
#define MAX_WINDOW 8192U

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

static uint16_t passes_between(uint16_t earlier, uint16_t later)
{
	return (uint16_t)(later - earlier);
}

/*
 * A free record or the stalest, or NULL. One that is still having its turns stays: with more hot
 * ranges than records, some of them then settle instead of none.
 */
static struct slat_backoff_record *make_room(struct slat_backoff_record *set, uint16_t pass,
					     unsigned int window)
{
	struct slat_backoff_record *stalest = NULL;
	unsigned int age = 2 * window;

	for (unsigned int way = 0; way < SLAT_BACKOFF_WAYS; way++) {
		if (!set[way].tag)
			return &set[way];
		if (passes_between(set[way].pass, pass) > age) {
			stalest = &set[way];
			age = passes_between(stalest->pass, pass);
		}
	}
	return stalest;
}

static bool take_turn(struct slat_backoff_record *record, const struct slat_table *table,
		      uint16_t pass, unsigned int window)
{
	/* Its last turn was a recovery, so this table is new. */
	if (!record->turns_left) {
		if (passes_between(record->pass, table->marked_in_pass) > window)
			record->strikes = 0;
		else if (record->strikes < MAX_STRIKES)
			record->strikes++;
		record->turns_left = (uint8_t)(1U << 2 * record->strikes);
	}
	record->pass = pass;
	return !--record->turns_left;
}

bool slat_backoff_is_due(struct slat_backoff *backoff, const struct slat_table *table,
			 uint16_t pass, unsigned int ratio)
{
	const unsigned int window = (unsigned int)slat_min(ratio, MAX_WINDOW);
	const uint64_t hash = ((table->gpa >> 12) + table->level) * GOLDEN_RATIO;
	const uint32_t tag = (uint32_t)(hash >> 24) | 1;
	struct slat_backoff_record *set =
		backoff->sets[hash / (~(uint64_t)0 / SLAT_BACKOFF_SETS + 1)];
	struct slat_backoff_record *record;

	for (unsigned int way = 0; way < SLAT_BACKOFF_WAYS; way++)
		if (set[way].tag == tag)
			return take_turn(&set[way], table, pass, window);

	record = make_room(set, pass, window);
	if (record)
		*record = (struct slat_backoff_record){ .tag = tag, .pass = pass };
	return true;
}

/* Returns how many turns the pass has. */
static size_t begin_pass(struct slat_tree *tree, unsigned int ratio)
{
	size_t tables;

	slat_nx_list_lock(tree);
	tree->nx_list.pass++;
	tables = tree->nx_list.count;
	slat_nx_list_unlock(tree);
	return (tables + ratio - 1) / ratio;
}

/* The table whose turn it is, or NULL. With a @ratio, the back-off may clear *@due. */
static struct slat_table *next_turn(struct slat_tree *tree, unsigned int ratio, bool *due)
{
	struct slat_nx_list *list = &tree->nx_list;
	struct slat_table *table;

	slat_nx_list_lock(tree);
	table = slat_nx_list_rotate(tree);
	*due = table && (!ratio || !list->history ||
			 slat_backoff_is_due(list->history, table, list->pass, ratio));
	slat_nx_list_unlock(tree);
	return table;
}

/*
 * A table with child tables cannot be merged, and zapping it would be unbounded work. If a child is
 * on the NX list, try again after that child's recovery.
 */
static enum slat_merge_verdict verdict_with_children(const struct slat_tree *tree,
						     const struct slat_table *table,
						     enum slat_merge_verdict verdict)
{
	const struct slat_format *format = &tree->format;

	for (unsigned int i = 0; table->level && i < slat_entries_in(format, table->level); i++) {
		uint64_t entry = slat_read_pte(&table->entries[i]);

		if (slat_is_frozen(format, entry))
			return SLAT_MERGE_LATER;
		if (!slat_is_table(format, entry, table->level))
			continue;
		/*
		 * Another pass may just have merged the child: it is unlinked before it leaves the
		 * NX list. So read the PTE again before giving up on the parent.
		 */
		if (slat_nx_state(slat_table_below(tree, entry)) != SLAT_NX_NONE ||
		    ((slat_read_pte(&table->entries[i]) ^ entry) & ~slat_table_state_bits(format)))
			return SLAT_MERGE_LATER;
		verdict = SLAT_MERGE_KEEP;
	}
	return verdict;
}

static bool is_empty(const struct slat_format *format, const struct slat_table *table)
{
	for (unsigned int i = 0; i < slat_entries_in(format, table->level); i++) {
		uint64_t entry = slat_peek_pte(&table->entries[i]);

		if (slat_is_present(format, entry) || slat_is_frozen(format, entry))
			return false;
	}
	return true;
}

/*
 * An empty table is zapped, which costs the guest nothing. Its fault may be about to fill it, and
 * once off the NX list it would never be recovered.
 */
static enum slat_merge_verdict verdict_on(struct slat_worker *worker,
					  const struct slat_table *table, slat_merge_judge *judge,
					  void *context, unsigned int flags)
{
	enum slat_merge_verdict verdict = SLAT_MERGE_IF_FULL;

	if (judge)
		verdict = judge(context, SLAT_GPA(table->gpa), table->level + 1U);
	if (!slat_verdict_acts(verdict))
		return verdict;
	if ((flags & SLAT_RECOVER_BY_DROPPING) || is_empty(&worker->tree->format, table))
		verdict = SLAT_MERGE_DROP;
	return verdict_with_children(worker->tree, table, verdict);
}

/* Whether a fetch has split one of its leaves since @verdict, so that it must be tried again. */
static bool was_split_for_a_fetch(const struct slat_tree *tree, const struct slat_table *table,
				  enum slat_merge_verdict verdict)
{
	return slat_verdict_acts(verdict) &&
	       verdict_with_children(tree, table, verdict) == SLAT_MERGE_LATER;
}

static void recover_table(struct slat_worker *worker, struct slat_table *table,
			  enum slat_merge_verdict verdict, struct slat_recovery *recovery)
{
	enum slat_table_fate fate =
		slat_verdict_acts(verdict) ? SLAT_TABLE_CHANGED : SLAT_TABLE_KEPT;
	struct slat_pte_ref pte;

	/*
	 * The cmpxchg can lose to hardware setting the A bit in the parent PTE, so retry. If
	 * another thread has unlinked the table, that thread takes it off the NX list.
	 */
	while (fate == SLAT_TABLE_CHANGED && slat_find_link(worker->tree, table, &pte))
		fate = slat_merge_table(worker, &pte, verdict, NULL, false);

	if (fate == SLAT_TABLE_MERGED)
		recovery->merged++;
	else if (fate == SLAT_TABLE_DROPPED)
		recovery->dropped++;
	else if (fate == SLAT_TABLE_KEPT && was_split_for_a_fetch(worker->tree, table, verdict))
		recovery->postponed++;
	else if (fate == SLAT_TABLE_KEPT)
		recovery->unmarked += slat_nx_list_remove(worker->tree, table);
}

enum slat_result slat_recovery_pass(struct slat_worker *worker, unsigned int ratio,
				    slat_merge_judge *judge, void *context, unsigned int flags,
				    struct slat_recovery *recovery)
{
	struct slat_tree *tree = worker->tree;
	struct slat_recovery done = { .merged = 0 };

	slat_assert_mode(worker, SLAT_SHARED);
	if (flags & ~RECOVER_FLAGS)
		return SLAT_BAD_FLAGS;
	if (!ratio)
		return SLAT_BAD_RATIO;

	/* The tree can be retired during a yield. */
	for (size_t turns = begin_pass(tree, ratio); turns-- && !slat_is_retired(tree);) {
		bool due = false;
		struct slat_table *table =
			next_turn(tree, flags & SLAT_RECOVER_NO_BACKOFF ? 0 : ratio, &due);
		enum slat_merge_verdict verdict;

		if (!table)
			break;
		verdict = due ? verdict_on(worker, table, judge, context, flags) : SLAT_MERGE_LATER;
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

enum slat_result slat_recover(struct slat_worker *worker, unsigned int ratio,
			      slat_merge_judge *judge, unsigned int flags,
			      struct slat_recovery *recovery)
{
	return slat_recovery_pass(worker, ratio, judge, worker->caller, flags, recovery);
}
