/* SPDX-License-Identifier: MIT */
#include "tree/expire.h"

#include "tree/detach.h"

/*
 * The leaves that faults added after the table was counted. They need no report: the table had
 * been flushed by then, so hardware never saw them.
 */
static int64_t count_late_leaves(const struct slat_format *format, const struct slat_table *table)
{
	int64_t leaves = 0;

	if (table->level || !(table->disposal & SLAT_DISPOSE_RACING))
		return 0;
	for (unsigned int i = 0; i < slat_entries_in(format, 0); i++)
		leaves += slat_is_present(format, slat_peek(&table->entries[i]));
	return leaves - table->counted_leaves;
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
