/* SPDX-License-Identifier: MIT */
#include "tree/flush.h"

#include "tree/detach.h"

void slat_gather_entry(struct slat_worker *worker, uint64_t gpa, unsigned int level, uint64_t entry)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t start = slat_round_down(format, gpa, level);
	bool table = slat_is_table(format, entry, level);

	slat_gather(worker, start, start + slat_span(format, level),
		    table ? SLAT_ANY_LEVEL : level);
	if (table)
		worker->flush.tables = true;
}

void slat_flush(struct slat_worker *worker)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_pending_flush *pending = &worker->flush;
	const uint64_t end = pending->end;
	struct slat_flush flush;

	if (!slat_hand_over_flush(worker)) {
		/* If there are any, the tree was retired since, and that flushed it. */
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
