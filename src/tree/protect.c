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
#include "tree/flush.h"
#include "tree/group.h"
#include "tree/walk.h"

static bool try_turn_off(struct slat_worker *worker, const struct slat_place *place, uint64_t flags)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t leaf = slat_parked(format, slat_turn_off(format, place->entry, flags));

	if (leaf == place->entry)
		return true;
	if (!slat_try_change(worker, place, leaf))
		return false;
	slat_report_if_cleaned(worker, place, leaf);
	return true;
}

/* Where write-protection moves the dirty bit, it is more than turning flags off. */
static SLAT_NOINLINE void protect_one_by_one(struct slat_worker *worker, uint64_t *slots,
					     uint64_t gpa, uint64_t mask)
{
	const struct slat_format *format = &worker->tree->format;

	for (; mask; mask &= mask - 1) {
		unsigned int i = slat_first_bit(mask);
		struct slat_place place = { &slots[i], 0, gpa + i * slat_span(format, 0), 0 };

		do
			place.entry = slat_read(place.slot);
		while (slat_is_present(format, place.entry) &&
		       !try_turn_off(worker, &place, format->write));
	}
}

SLAT_INLINE void turn_off_in_group(struct slat_worker *worker, uint64_t *slots, uint64_t gpa,
				   uint64_t mask, uint64_t flags)
{
	const struct slat_format *format = &worker->tree->format;
	/* A dirty leaf was writable, and so has ever_dirty if the format does. */
	const uint64_t dirty = format->ever_dirty ? 0 : flags & format->dirty;

	slat_prefetch_ahead(worker->tree, slots, gpa);
	if (slat_unlikely(format->parked_dirty) && flags == format->write)
		protect_one_by_one(worker, slots, gpa, mask);
	else
		slat_report_cleaned(worker, slots, gpa,
				    slat_turn_off_in_group(worker, slots, gpa, mask, flags, dirty));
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

		if (slat_unlikely(slat_is_frozen(format, place.entry))) {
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

enum slat_result slat_arm_huge_leaves(struct slat_worker *worker, struct slat_range range,
				      unsigned int flags)
{
	const struct slat_format *format = &worker->tree->format;

	return turn_off_in_range(worker, range, 1, format->write | slat_cleaning_flags(format),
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
