/* SPDX-License-Identifier: MIT */
/* TLB flushes, and freeing the tables that had to wait for one. */
#include "tree/flush.h"

void slat_gather_pte_flush(struct slat_worker *worker, uint64_t gpa, unsigned int level,
			   uint64_t entry)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t start = slat_round_down(format, gpa, level);
	bool table = slat_is_table(format, entry, level);

	slat_gather_flush(worker, start, start + slat_span(format, level),
			  table ? SLAT_ANY_LEVEL : level);
	if (table)
		worker->flush.tables = true;
}

void slat_flush(struct slat_worker *worker)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_pending_flush *pending = &worker->flush;
	const uint64_t end = pending->end;
	const bool needed = slat_needs_flush(worker);
	struct slat_flush flush;

	worker->flush.end = 0;
	if (!needed) {
		/* If tables are waiting, the tree was retired since, and that flushed them. */
		slat_free_drained(worker);
		return;
	}
	flush.range = SLAT_RANGE(pending->start, end - pending->start);
	flush.tables = pending->tables;
	/* A split in place is not flushed, so a small leaf may be cached as a huge one. */
	flush.leaf_level = tree->format.break_before_make && !pending->tables ? pending->leaf_level
									      : SLAT_ANY_LEVEL;
	tree->host.flush(worker->caller, &flush);
	slat_free_drained(worker);
}

void slat_flush_locally(struct slat_worker *worker, uint64_t gpa, bool tables)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_host *host = &tree->host;
	const struct slat_flush flush = {
		SLAT_RANGE(slat_round_down(&tree->format, gpa, 0), slat_span(&tree->format, 0)),
		tables,
		SLAT_ANY_LEVEL,
	};

	(host->flush_local ? host->flush_local : host->flush)(worker->caller, &flush);
}

/*
 * The leaves that racing faults added to a table after it was unlinked and counted. They need no
 * report: the TLB flush was over by then, so hardware never saw them.
 */
static int64_t count_late_leaves(const struct slat_format *format, const struct slat_table *table)
{
	int64_t leaves = 0;

	if (table->level || !(table->disposal & SLAT_FAULTS_MAY_RACE))
		return 0;
	for (unsigned int i = 0; i < slat_entries_in(format, 0); i++)
		leaves += slat_is_present(format, slat_peek_pte(&table->entries[i]));
	return leaves - table->counted_leaves;
}

void slat_tree_free(struct slat_tree *tree)
{
	const struct slat_host *host = &tree->host;

	if (tree->nx_list.history)
		host->free(host->context, tree->nx_list.history, SLAT_NX_HISTORY_BYTES);
	host->free(host->context, tree, sizeof(*tree) + tree->extra_bytes);
}

void slat_tables_expired(struct slat_table *batch)
{
	struct slat_tree *tree = batch->tree;
	const struct slat_host *host = &tree->host;
	int64_t late_leaves = 0;
	uint64_t tables = 0;

	for (; batch; tables++) {
		struct slat_table *table = batch;
		bool is_root = table->level == slat_top_level(tree);

		batch = table->next;
		late_leaves += count_late_leaves(&tree->format, table);
		host->free_table(host->context, table,
				 is_root ? slat_format_root_bytes(&tree->format)
					 : tree->table_bytes);
	}

	if (late_leaves && tree->observer)
		tree->observer->late_leaves(host->context, late_leaves);
	else if (late_leaves)
		__atomic_fetch_sub(&tree->counts.leaves[0], late_leaves, __ATOMIC_RELAXED);

	if (!__atomic_sub_fetch(&tree->references, tables, __ATOMIC_ACQ_REL))
		slat_tree_free(tree);
}

void slat_free_later(struct slat_tree *tree, struct slat_table *batch)
{
	if (tree->host.after_grace_period)
		tree->host.after_grace_period(tree->host.context, batch);
	else
		slat_tables_expired(batch);
}

void slat_free_drained(struct slat_worker *worker)
{
	while (worker->drained.first) {
		struct slat_table *batch = worker->drained.first;

		worker->drained.first = batch->previous;
		slat_free_later(worker->tree, batch);
	}
}
