/* SPDX-License-Identifier: MIT */
/*
 * Write-protecting and cleaning leaves: both turn flags off, and report the dirty state that goes
 * with them.
 *
 * A split that races with this either copies the changed leaf, or wins, and then the walk goes
 * into the new table.
 */
#include "tree/protect.h"

#include "tree/arguments.h"
#include "tree/descend.h"
#include "tree/flush.h"
#include "tree/report.h"
#include "tree/walk.h"

static bool try_turn_off(struct slat_worker *worker, const struct slat_place *place, uint64_t flags)
{
	uint64_t leaf = slat_turn_off(&worker->tree->format, place->entry, flags);

	if (leaf == place->entry)
		return true;
	if (!slat_try_change(worker, place, leaf))
		return false;
	slat_report_if_cleaned(worker, place, leaf);
	return true;
}

/*
 * Takes the pairs of neighbours in @mask that both have all of @flags on, which is most of a range
 * that is being written. Returns the entries that it changed.
 */
static SLAT_NOINLINE uint64_t turn_off_in_pairs(const struct slat_format *format, uint64_t *slots,
						uint64_t mask, uint64_t flags)
{
	const uint64_t tested = format->present | flags;
	const uint64_t on = slat_turn_on(format, format->present, flags);
	const bool odd = (uintptr_t)slots % sizeof(struct slat_pair) != 0;
	uint64_t lows = mask & (mask >> 1) & (SLAT_EVEN_BITS << odd);
	uint64_t changed = lows | lows << 1;

	/* Run by run, so that nothing but a load and an XOR lies between two locked instructions.
	 */
	for (uint64_t left = changed; left;) {
		uint64_t after_run = left + (left & -left);
		uint64_t *pair = &slots[slat_first_bit(left)];
		const uint64_t *end = &slots[after_run ? slat_first_bit(after_run) : SLAT_GROUP];

		for (; pair < end; pair += 2) {
			struct slat_pair old = { slat_read(&pair[0]), slat_read(&pair[1]) };
			struct slat_pair off = { old.low ^ flags, old.high ^ flags };

			if (slat_unlikely((((old.low ^ on) | (old.high ^ on)) & tested) ||
					  !slat_try_swap_pair(pair, old, off)))
				changed ^= (uint64_t)3 << (pair - slots);
		}
		left &= after_run;
	}
	return changed;
}

/*
 * No load overtakes a locked instruction, so each miss would be waited out in full. Ranges and
 * successive masks both go upwards: fetch the entries that lie two groups ahead.
 */
SLAT_INLINE void prefetch_ahead(const struct slat_tree *tree, const uint64_t *slots, uint64_t gpa)
{
	const struct slat_format *format = &tree->format;
	const unsigned int index = slat_index(format, gpa, 0);
	const unsigned int distance = 2 * SLAT_GROUP - index % SLAT_GROUP;
	const uint64_t *ahead = slots + distance;

	if (index + distance >= slat_entries_in(format, 0)) {
		/* Stops one level up, or this would be the very miss that it is meant to hide. */
		struct slat_place place =
			slat_descend(tree, gpa + distance * slat_span(format, 0), 1);

		if (!slat_is_table(format, place.entry, place.level))
			return;
		ahead = &slat_entries_below(tree, place.entry)[slat_index(format, place.gpa, 0)];
	}
#pragma GCC unroll 8
	for (unsigned int i = 0; i < SLAT_GROUP; i += SLAT_LINE_ENTRIES)
		__builtin_prefetch(&ahead[i], 1, 3);
}

/* For entry i from @slots on, for each bit i of @mask. These are all in one last-level table. */
SLAT_INLINE void turn_off_in_group(struct slat_worker *worker, uint64_t *slots, uint64_t gpa,
				   uint64_t mask, uint64_t flags)
{
	const struct slat_format *format = &worker->tree->format;
	const uint64_t present = format->present;
	const uint64_t off = flags & format->inverted;
	/* A dirty leaf was writable, and so has ever_dirty if the format does. */
	const uint64_t dirty = format->ever_dirty ? 0 : flags & format->dirty;
	uint64_t cleaned = 0;

	prefetch_ahead(worker->tree, slots, gpa);
	/* Three in a row hold a pair, however they are aligned. A sparse mask skips the attempt. */
	if (SLAT_HAS_PAIR_SWAP && (mask & mask >> 1 & mask >> 2) && !worker->watcher) {
		uint64_t changed = turn_off_in_pairs(format, slots, mask, flags);

		mask ^= changed;
		cleaned = dirty ? changed : 0;
	}

	for (; mask; mask &= mask - 1) {
		unsigned int i = slat_first_bit(mask);
		uint64_t entry = slat_read(&slots[i]);

		while ((entry & present) && (entry & flags) != off) {
			uint64_t leaf = (entry & ~flags) | off;

			if (slat_unlikely(!slat_try_swap(&slots[i], &entry, leaf)))
				continue;
			if ((entry ^ leaf) & dirty)
				cleaned |= mask & -mask;
			if (slat_unlikely(worker->watcher))
				slat_tell_watcher(worker, gpa + i * slat_span(format, 0), 0, entry,
						  leaf);
			break;
		}
	}

	/* Under the lock a base page keeps its address, so the report can read the live entries. */
	if (cleaned)
		slat_report(worker, &(struct slat_group){ slots, SLAT_GROUP, 0, gpa }, 0, cleaned);
}

static enum slat_result turn_off_in_range(struct slat_worker *worker, struct slat_range range,
					  unsigned int min_level, uint64_t off, unsigned int flags)
{
	const struct slat_format *format = &worker->tree->format;
	enum slat_result result = slat_check_range(worker->tree, range, flags, 0);
	struct slat_walk walk;

	if (result == SLAT_OK)
		result = slat_check_level(worker->tree, min_level);
	if (result != SLAT_OK)
		return result;

	slat_walk_begin(&walk, worker, range, min_level, flags);
	while (slat_walk_next(&walk)) {
		const struct slat_place *place = &walk.place;
		uint64_t start = place->gpa;

		if (!place->level) {
			for (unsigned int done = 0; done < walk.count; done += SLAT_GROUP)
				turn_off_in_group(worker, place->slot + done,
						  start + done * slat_span(format, 0),
						  slat_low_bits(walk.count - done), off);
		} else if (slat_is_leaf(format, place->entry, place->level)) {
			if (!try_turn_off(worker, place, off))
				continue;
			/* All of it, as it may be cached in pieces, and reach outside the range. */
			slat_gather_entry(worker, start, place->level, place->entry);
		}
		slat_walk_advance(&walk);
		slat_gather(worker, start, place->gpa, SLAT_ANY_LEVEL);
	}
	slat_walk_end(&walk);
	return SLAT_OK;
}

static enum slat_result turn_off_by_mask(struct slat_worker *worker, struct slat_gpa start,
					 uint64_t mask, uint64_t off, unsigned int flags)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	const unsigned int page_shift = format->shift[0];
	uint64_t bytes = mask ? (uint64_t)(slat_last_bit(mask) + 1) << page_shift : 0;
	enum slat_result result = slat_check_range(tree, SLAT_RANGE(start.value, bytes), flags, 0);

	if (result != SLAT_OK)
		return result;
	slat_gather(worker, start.value + ((uint64_t)slat_first_bit(mask) << page_shift),
		    start.value + bytes, SLAT_ANY_LEVEL);

	/* Once for each last-level table that the mask reaches into. */
	while (mask) {
		unsigned int first = slat_first_bit(mask);
		uint64_t gpa = start.value + ((uint64_t)first << page_shift);
		struct slat_place place = slat_descend(tree, gpa, 0);
		unsigned int in_table = slat_entries_in(format, 0) - slat_index(format, gpa, 0);
		uint64_t part = (mask >> first) & slat_low_bits(in_table);

		if (slat_unlikely(place.entry == format->frozen)) {
			slat_relax(tree);
			continue;
		}
		if (!place.level)
			turn_off_in_group(worker, place.slot, gpa, part, off);
		mask ^= part << first;
	}

	if (!(flags & SLAT_DEFER_FLUSH))
		slat_flush(worker);
	return SLAT_OK;
}

enum slat_result slat_write_protect(struct slat_worker *worker, struct slat_range range,
				    unsigned int min_level, unsigned int flags)
{
	return turn_off_in_range(worker, range, min_level, worker->tree->format.write, flags);
}

enum slat_result slat_clear_dirty(struct slat_worker *worker, struct slat_range range,
				  unsigned int flags)
{
	return turn_off_in_range(worker, range, 0, slat_cleaning_flags(&worker->tree->format),
				 flags);
}

enum slat_result slat_write_protect_mask(struct slat_worker *worker, struct slat_gpa start,
					 uint64_t mask, unsigned int flags)
{
	return turn_off_by_mask(worker, start, mask, worker->tree->format.write, flags);
}

enum slat_result slat_clear_dirty_mask(struct slat_worker *worker, struct slat_gpa start,
				       uint64_t mask, unsigned int flags)
{
	return turn_off_by_mask(worker, start, mask, slat_cleaning_flags(&worker->tree->format),
				flags);
}

bool slat_revoke_write(struct slat_worker *worker, uint64_t gpa, unsigned int min_level)
{
	const struct slat_format *format = &worker->tree->format;
	const uint64_t flags = format->write | format->fast_write;
	struct slat_place place;

	do {
		place = slat_descend(worker->tree, gpa, min_level);
		if (!slat_is_leaf(format, place.entry, place.level))
			return false;
	} while (!try_turn_off(worker, &place, flags));
	return slat_flags_on(format, place.entry, flags) != 0;
}
