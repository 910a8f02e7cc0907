/* SPDX-License-Identifier: MIT */
/*
 * Gathering stale translations into one TLB flush, and making new permissions visible.
 *
 * What slat_map() and slat_set_permissions() grant must hold on every CPU once they have flushed,
 * because their caller may handle no faults at all. A fault need only flush its own CPU, and a
 * split or merge that lifts write-protection or NX need flush none. There the embedder handles
 * faults anyway: a CPU with a stale TLB entry takes a spurious one, which flushes it locally.
 */
#ifndef SLAT_SRC_TREE_FLUSH_H
#define SLAT_SRC_TREE_FLUSH_H

#include "tree/state.h"

/* The leaf_level of a pending flush that only makes CPUs forget that PTEs were invalid. */
#define SLAT_NO_STALE_LEAF (SLAT_ANY_LEVEL - 1)

static inline bool slat_flush_is_pending(const struct slat_worker *worker)
{
	return worker->flush.end != 0;
}

/* Translations of [@start, @end) are stale. @leaf_level may be SLAT_ANY_LEVEL. */
static inline void slat_gather_flush(struct slat_worker *worker, uint64_t start, uint64_t end,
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
 * [@start, @end) has been granted access. A RISC-V hart may remember an invalid PTE or a huge leaf
 * at any level above it, even where another call linked the table long ago, and a fence by address
 * orders only leaves. So this counts as a change of tables.
 */
static inline void slat_gather_grant_flush(struct slat_worker *worker, uint64_t start, uint64_t end)
{
	if (slat_likely(!worker->tree->format.tlb_caches_invalid))
		return;
	slat_gather_flush(worker, start, end, SLAT_NO_STALE_LEAF);
	worker->flush.tables = true;
}

/* Flushes if a CPU may still use something that was taken away. Grants alone can wait. */
static inline void slat_flush_if_stale(struct slat_worker *worker)
{
	if (slat_flush_is_pending(worker) && worker->flush.leaf_level != SLAT_NO_STALE_LEAF)
		slat_flush(worker);
}

/* A retired tree needs no TLB flush: it has been flushed, and no CPU will load it again. */
static inline bool slat_needs_flush(const struct slat_worker *worker)
{
	return slat_flush_is_pending(worker) && !slat_is_retired(worker->tree);
}

/* Gathers a flush of all that the old PTE @entry, at @level and covering @gpa, translated. */
void slat_gather_pte_flush(struct slat_worker *worker, uint64_t gpa, unsigned int level,
			   uint64_t entry);

/* Flushes the page at @gpa from the calling CPU, at once. */
void slat_flush_locally(struct slat_worker *worker, uint64_t gpa, bool tables);

/* The end of a table's life: the grace period, and the free. */

/* Frees a list of flushed tables after a grace period. Each holds a reference to @tree. */
void slat_free_later(struct slat_tree *tree, struct slat_table *batch);

/* Any mode. The tables that have been unlinked, and not freed yet. */
static inline uint64_t slat_expiring_tables(const struct slat_tree *tree)
{
	return __atomic_load_n(&tree->references, __ATOMIC_ACQUIRE) - 1;
}

/*
 * Queues the drained tables to be freed. Their flush is done, or will be before the calling thread
 * leaves its read-side critical section.
 */
void slat_free_drained(struct slat_worker *worker);

/* Frees the handle, once the tables are gone. */
void slat_tree_free(struct slat_tree *tree);

#endif
