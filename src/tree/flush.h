/* SPDX-License-Identifier: MIT */
/*
 * Gathering what has gone stale into one flush, and letting CPUs see new access.
 *
 * What slat_map() and slat_set_permissions() grant must hold on every CPU once they have flushed,
 * because their caller may handle no faults at all. A fault, and the entries that it fills in, need
 * reach only its own CPU. A split or a merge that lifts write-protection or the NX rule need reach
 * none. In both cases the embedder handles faults there already, and a CPU that remembers the
 * denial takes one more, which flushes it locally.
 */
#ifndef SLAT_SRC_TREE_FLUSH_H
#define SLAT_SRC_TREE_FLUSH_H

#include "tree/change.h"

/* The leaf_level of a pending flush that only makes CPUs forget that entries were invalid. */
#define SLAT_NO_STALE_LEAF (SLAT_ANY_LEVEL - 1)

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
 * [@start, @end) has been granted access. A RISC-V hart may remember an invalid entry or a huge
 * leaf at any level above it, even where another call linked the table long ago, and a fence by
 * address orders only leaves. So this counts as a change of tables.
 */
static inline void slat_gather_grant(struct slat_worker *worker, uint64_t start, uint64_t end)
{
	if (slat_likely(!worker->tree->format.caches_absence))
		return;
	slat_gather(worker, start, end, SLAT_NO_STALE_LEAF);
	worker->flush.tables = true;
}

/* Flushes if a CPU may still use something that was taken away. Grants alone can wait. */
static inline void slat_flush_if_stale(struct slat_worker *worker)
{
	if (slat_flush_is_pending(worker) && worker->flush.leaf_level != SLAT_NO_STALE_LEAF)
		slat_flush(worker);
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

	slat_walker_barrier();
	if (slat_likely(!format->caches_denials))
		return;
	if (format->caches_absence)
		slat_flush_locally(worker, place->gpa, linked_tables);
	else if (slat_is_leaf(format, place->entry, place->level))
		slat_flush_locally(worker, place->gpa, false);
}

#endif
