/* SPDX-License-Identifier: MIT */
/* Gathering what has gone stale into one flush. */
#ifndef SLAT_SRC_TREE_FLUSH_H
#define SLAT_SRC_TREE_FLUSH_H

#include "tree/change.h"

static inline bool slat_flush_is_pending(const struct slat_worker *worker)
{
	return worker->flush.end != 0;
}

/* Translations of [@start, @end) are stale. @leaf_level may be SLAT_ANY_LEVEL. */
static inline void slat_gather(struct slat_worker *worker, uint64_t start, uint64_t end,
			       unsigned int leaf_level)
{
	struct slat_pending_flush *flush = &worker->flush;

	if (!slat_flush_is_pending(worker)) {
		*flush = (struct slat_pending_flush){ start, end, leaf_level, false };
		return;
	}
	flush->start = slat_min(flush->start, start);
	flush->end = slat_max(flush->end, end);
	if (flush->leaf_level != leaf_level)
		flush->leaf_level = SLAT_ANY_LEVEL;
}

/*
 * Forgets the pending flush, and returns whether the caller must now see to it. Nothing of a
 * retired tree is cached, and nothing will be.
 */
static inline bool slat_hand_over_flush(struct slat_worker *worker)
{
	bool needed = slat_flush_is_pending(worker) && !slat_is_retired(worker->tree);

	worker->flush.end = 0;
	return needed;
}

/* All that was cached through @entry, which stood at @level and covered @gpa, is stale. */
void slat_gather_entry(struct slat_worker *worker, uint64_t gpa, unsigned int level,
		       uint64_t entry);

/* Flushes the page at @gpa from the calling CPU, at once. */
void slat_flush_locally(struct slat_worker *worker, uint64_t gpa, bool tables);

/*
 * A fault has replaced the entry at @place, which its CPU may have cached. An old leaf counts too:
 * aging need not flush, so the CPU may hold it as it was before.
 */
static inline void slat_end_fault(struct slat_worker *worker, const struct slat_place *place,
				  bool linked_tables)
{
	const struct slat_format *format = &worker->tree->format;

	if (slat_likely(!format->caches_denials))
		return;
	if (format->caches_absence)
		slat_flush_locally(worker, place->gpa, linked_tables);
	else if (slat_is_leaf(format, place->entry, place->level))
		slat_flush_locally(worker, place->gpa, false);
}

#endif
