/* SPDX-License-Identifier: MIT */
/*
 * The one place that reads and changes live entries.
 *
 * Hardware sets accessed and dirty bits at any time, and lockless threads change leaves, so a
 * present entry changes only by an atomic operation on the whole word, in every mode. After a
 * try_ function fails, its caller decides everything about the entry again.
 */
#ifndef SLAT_SRC_TREE_CHANGE_H
#define SLAT_SRC_TREE_CHANGE_H

#include "compiler.h"
#include "pair.h"
#include "pause.h"
#include "tree/worker.h"

/* One entry, as a walk saw it. */
struct slat_place {
	uint64_t *slot;
	uint64_t entry;
	/* Any address that the entry covers. */
	uint64_t gpa;
	unsigned int level;
};

/* Acquires, in partnership with the write that linked a table, so that its contents are seen. */
static inline uint64_t slat_read(const uint64_t *slot)
{
	uint64_t entry;

	slat_pause_before(SLAT_TOUCH_ENTRY, slot);
	entry = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
	slat_pause_point(SLAT_PAUSE_AFTER_READ, slot);
	return entry;
}

/* For scans that follow no pointer. */
static inline uint64_t slat_peek(const uint64_t *slot)
{
	slat_pause_before(SLAT_TOUCH_ENTRY, slot);
	return __atomic_load_n(slot, __ATOMIC_RELAXED);
}

/* On failure, *@expected is what the slot holds instead. */
static inline bool slat_try_swap(uint64_t *slot, uint64_t *expected, uint64_t entry)
{
	slat_pause_before(SLAT_TOUCH_ENTRY, slot);
	slat_pause_point(SLAT_PAUSE_BEFORE_WRITE, slot);
	if (!__atomic_compare_exchange_n(slot, expected, entry, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_ACQUIRE))
		return false;
	slat_pause_point(SLAT_PAUSE_AFTER_WRITE, slot);
	return true;
}

/* Both entries or neither. Only if SLAT_HAS_PAIR_SWAP, and @slots is aligned for a pair. */
static inline bool slat_try_swap_pair(uint64_t *slots, struct slat_pair expected,
				      struct slat_pair pair)
{
	slat_pause_before(SLAT_TOUCH_PAIR, slots);
	slat_pause_point(SLAT_PAUSE_BEFORE_WRITE, &slots[0]);
	slat_pause_point(SLAT_PAUSE_BEFORE_WRITE, &slots[1]);
	if (!slat_pair_swap(slots, expected, pair))
		return false;
	slat_pause_point(SLAT_PAUSE_AFTER_WRITE, &slots[0]);
	slat_pause_point(SLAT_PAUSE_AFTER_WRITE, &slots[1]);
	return true;
}

/* Only for an entry that is not present and is this thread's: frozen by it, or under its lock. */
static inline void slat_store_over_absent(uint64_t *slot, uint64_t entry)
{
	slat_pause_before(SLAT_TOUCH_ENTRY, slot);
	slat_pause_point(SLAT_PAUSE_BEFORE_WRITE, slot);
	__atomic_store_n(slot, entry, __ATOMIC_RELEASE);
	slat_pause_point(SLAT_PAUSE_AFTER_WRITE, slot);
}

/* For what every format allows in place: filling, emptying, and changing a leaf's flags. */
static inline bool slat_try_change(struct slat_worker *worker, const struct slat_place *place,
				   uint64_t entry)
{
	uint64_t expected = place->entry;

	if (!slat_try_swap(place->slot, &expected, entry))
		return false;
	slat_tell_watcher(worker, place->gpa, place->level, place->entry, entry);
	return true;
}

/* Puts @entry in the slot whatever it holds, once it is not frozen. Returns what it held. */
uint64_t slat_take(const struct slat_tree *tree, uint64_t *slot, uint64_t entry);

/* Freezes the entry, flushes it, and only then stores @entry. Faults in the gap retry. */
bool slat_try_break_and_make(struct slat_worker *worker, const struct slat_place *place,
			     uint64_t entry);

/*
 * Replaces a huge leaf by a table, or the reverse, by the format's rule. The flush of a replaced
 * table is done or gathered. A leaf that was replaced in place needs none, as the table that took
 * over translates the same.
 */
bool slat_try_resize(struct slat_worker *worker, const struct slat_place *place, uint64_t entry);

#endif
