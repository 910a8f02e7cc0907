/* SPDX-License-Identifier: MIT */
/* Which tables become huge pages again: after a dirty log, during one, and in NX recovery. */
#include "policy/policy.h"
#include "tree/detach.h"
#include "tree/ops.h"

struct merge_run {
	struct slat_worker *worker;
	slat_block_inspector *inspect;
	/* The blocks whose upper table was kept for the tables below it. Empty while end is 0. */
	uint64_t kept_start;
	uint64_t kept_end;
};

/*
 * A present leaf has survived every invalidation, so it still names the right host page, and the
 * holes can be filled from it. A table that cannot be merged is zapped instead, and the next fault
 * maps the huge page.
 */
static enum slat_merge_verdict verdict_for(struct slat_block_state block)
{
	if (block.busy)
		return SLAT_MERGE_LATER;
	if (!block.is_huge)
		return SLAT_MERGE_KEEP;
	if (block.needs_fault || block.being_invalidated)
		return SLAT_MERGE_DROP;
	return block.keeps_holes ? SLAT_MERGE_IF_FULL : SLAT_MERGE_FILL_OR_DROP;
}

/* The table that a leaf of @level at @gpa would replace, or NULL. */
static struct slat_table *table_under(const struct slat_tree *tree, uint64_t gpa,
				      unsigned int level)
{
	const struct slat_pte_ref pte = slat_find_pte(tree, gpa, level);

	return slat_is_table(&tree->format, pte.entry, pte.level)
		       ? slat_table_below(tree, pte.entry)
		       : NULL;
}

static bool has_child_table(const struct slat_format *format, const struct slat_table *table)
{
	for (unsigned int i = 0; table && i < slat_entries_in(format, table->level); i++)
		if (slat_is_table(format, slat_peek_pte(&table->entries[i]), table->level))
			return true;
	return false;
}

/*
 * Last-level tables are merged before an upper one is judged. But vCPUs have run since, and with
 * the iTLB multihit mitigation every fetch makes a new one. Keep the table above them: zapping it
 * would read them all without a yield.
 */
static enum slat_merge_verdict judge_after_log(void *context, struct slat_gpa start,
					       unsigned int level)
{
	struct merge_run *run = context;
	const struct slat_tree *tree = run->worker->tree;
	const enum slat_merge_verdict verdict =
		verdict_for(run->inspect(run->worker->caller, start.value, level));

	if (!slat_verdict_acts(verdict) || level == 1 ||
	    !has_child_table(&tree->format, table_under(tree, start.value, level)))
		return verdict;
	if (!run->kept_end)
		run->kept_start = start.value;
	run->kept_end = start.value + slat_span(&tree->format, level);
	return SLAT_MERGE_LATER;
}

enum slat_result slat_merge_after_log(struct slat_worker *worker, struct slat_range range,
				      slat_block_inspector *inspect, struct slat_range *unfinished)
{
	struct merge_run run = { worker, inspect, 0, 0 };
	const enum slat_result result = slat_merge_range(worker, range, judge_after_log, &run, 0);

	*unfinished = SLAT_RANGE(run.kept_start,
				 worker->tree->nx_huge_pages ? run.kept_end - run.kept_start : 0);
	return result;
}

/*
 * Had the huge page been mapped, the fetches would have put these tables on the NX list too.
 * Recovery merges each after the tables below it. Listing a table that is already linked needs
 * exclusive mode, or another thread could unlink and free it meanwhile.
 */
void slat_leave_to_nx_recovery(struct slat_worker *worker, struct slat_range unfinished,
			       slat_block_inspector *inspect)
{
	struct slat_tree *tree = worker->tree;
	const uint64_t end = unfinished.start.value + unfinished.bytes;
	const unsigned int level = 2;

	slat_assert_mode(worker, SLAT_EXCLUSIVE);
	for (uint64_t gpa = unfinished.start.value; gpa < end && !slat_is_retired(tree);
	     gpa += slat_span(&tree->format, level)) {
		struct slat_table *table = table_under(tree, gpa, level);

		if (!table || slat_nx_state(table) != SLAT_NX_NONE ||
		    verdict_for(inspect(worker->caller, gpa, level)) == SLAT_MERGE_KEEP)
			continue;
		table->mark = SLAT_NX_PENDING;
		slat_nx_list_add(tree, table);
	}
}

/* During an invalidation the host's page size is unreliable, so wait for the next turn. */
static enum slat_merge_verdict judge_for_recovery(void *context, struct slat_gpa start,
						  unsigned int level)
{
	const struct merge_run *run = context;
	const struct slat_block_state block = run->inspect(run->worker->caller, start.value, level);

	return block.being_invalidated ? SLAT_MERGE_LATER : verdict_for(block);
}

enum slat_result slat_recover_nx_huge_pages(struct slat_worker *worker, unsigned int ratio,
					    slat_block_inspector *inspect, unsigned int flags,
					    struct slat_recovery *recovery)
{
	struct merge_run run = { worker, inspect, 0, 0 };

	return slat_recovery_pass(worker, ratio, judge_for_recovery, &run, flags, recovery);
}

/*
 * During a log. A block that has gone unwritten for long becomes a write-protected huge leaf. Its
 * next write then takes a fault, as it would under any log by write-protection. Each try makes the
 * block wait four times as many rounds for the next.
 */

#define FIRST_PATIENCE 8U
#define MAX_TRIES 8U

/* What one call may read, since it does not yield: records, and PTEs that they lead to. */
#define MAX_RECORDS 16384U
#define MAX_DUE_BLOCKS 512U

static bool is_due(const struct slat_write_history *history, uint32_t record)
{
	const uint32_t tries = record & SLAT_HISTORY_TRIES;
	const uint32_t rounds = (slat_history_now(history) - (record - tries)) / SLAT_HISTORY_ROUND;

	return rounds >= FIRST_PATIENCE << 2 * tries;
}

/* Under a log by faults, that includes a window's clean pages, which must keep their table. */
static bool has_unarmed_page(const struct slat_format *format, const uint64_t *ptes,
			     enum slat_log_way way)
{
	const uint64_t flag =
		way == SLAT_LOG_WAY_FAULTS ? format->write : slat_hardware_dirty(format);

	for (unsigned int i = 0; i < slat_entries_in(format, 0); i++) {
		const uint64_t entry = slat_peek_pte(&ptes[i]);

		if (slat_is_present(format, entry) && slat_test_flags(format, entry, flag))
			return true;
	}
	return false;
}

enum outcome {
	NOT_NOW,
	HOST_PAGES_ARE_SMALL,
	STILL_WRITTEN,
	SURVEYED,
};

static enum outcome try_merge_unwritten(struct slat_worker *worker, uint64_t gpa,
					const struct slat_logged_slot *slot)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_pte_ref pte = slat_find_pte(tree, gpa, 1);
	struct slat_block_state block;

	if (!slat_is_table(&tree->format, pte.entry, pte.level))
		return NOT_NOW;
	block = slot->inspect(worker->caller, gpa, 1);
	if (block.busy || block.being_invalidated)
		return NOT_NOW;
	if (!block.is_huge || block.needs_fault)
		return HOST_PAGES_ARE_SMALL;
	if (has_unarmed_page(&tree->format, slat_entries_below(tree, pte.entry), slot->way))
		return STILL_WRITTEN;
	slat_merge_table(worker, &pte, block.keeps_holes ? SLAT_MERGE_IF_FULL : SLAT_MERGE_FILL,
			 NULL, true);
	return SURVEYED;
}

void slat_merge_unwritten(struct slat_worker *worker, const struct slat_logged_slot *slot,
			  uint64_t blocks)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	const uint64_t start = slat_round_down(format, slot->range.start.value, 1);
	const uint64_t all = slat_history_index(format->shift[1], slot->range,
						slot->range.start.value + slot->range.bytes - 1) +
			     1;
	struct slat_write_history *history = slot->history;
	unsigned int look_ups = 0, tables = 0;

	slat_assert_mode(worker, SLAT_SHARED);
	/* Under the NX rule, code in a merged block would take faults that it does not take now. */
	if (tree->nx_huge_pages || !tree->max_leaf_level || slat_is_retired(tree))
		return;

	for (uint64_t left = slat_min(slat_min(blocks, all), MAX_RECORDS);
	     left && look_ups < MAX_DUE_BLOCKS && tables < SLAT_BATCH_TABLES; left--) {
		const uint64_t index = history->next_block < all ? history->next_block : 0;
		uint32_t *record = &history->blocks[index];
		uint32_t tries = *record & SLAT_HISTORY_TRIES;
		enum outcome outcome;

		history->next_block = index + 1;
		if (!is_due(history, *record))
			continue;
		outcome = try_merge_unwritten(worker, start + index * slat_span(format, 1), slot);
		look_ups++;
		tables += outcome == STILL_WRITTEN || outcome == SURVEYED;
		if (tries < MAX_TRIES)
			tries += outcome == HOST_PAGES_ARE_SMALL || outcome == SURVEYED;
		*record = slat_history_now(history) + tries;
	}
	slat_dispose_detached(worker, NULL);
}
