/* SPDX-License-Identifier: MIT */
/*
 * A fault that had to map a small page inside a huge host page maps the rest of it too, as a split
 * of the huge leaf would have. That takes about as long as one exit, and saves up to 511.
 *
 * Only empty entries are filled, each by a compare-and-swap, so this is as safe beside other
 * threads as so many faults would be.
 */
#include "tree/fault.h"
#include "tree/maintain.h"

/* @first is what entry 0 of the table that holds @place should be. */
static void fill_table(struct slat_worker *worker, struct slat_place place, uint64_t first)
{
	const struct slat_format *format = &worker->tree->format;
	const uint64_t span = slat_span(format, place.level);
	int64_t filled = 0;

	place.slot -= slat_index(format, place.gpa, place.level);
	place.gpa = slat_round_down(format, place.gpa, place.level + 1);
	slat_maintain_for_new(worker, first, slat_span(format, place.level + 1));

	for (unsigned int left = slat_entries_in(format, place.level); left; left--) {
		place.entry = slat_peek(place.slot);
		if (slat_is_empty(format, place.entry))
			filled += slat_try_change(worker, &place, first);
		place.slot++;
		place.gpa += span;
		first = slat_advanced(format, first, span);
	}
	slat_count_leaves(worker, place.level, filled);
}

void slat_fill_around(struct slat_worker *worker, const struct slat_place *leaf,
		      unsigned int host_level, unsigned int flags)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	uint64_t model = slat_made_young(format, leaf->entry) & ~format->address_mask;
	uint64_t hpa = slat_translate(format, leaf);

	if (flags & SLAT_FAULT_LOGGED)
		model = slat_turn_off(format, model, format->write | format->dirty);

	for (unsigned int level = leaf->level;
	     level < host_level && !slat_offset_in(format, leaf->gpa ^ hpa, level + 1); level++) {
		struct slat_place place = slat_descend(tree, leaf->gpa, level);
		uint64_t sibling = slat_sized(format, model, level, tree->nx_huge_pages);

		if ((flags & SLAT_FAULT_BY_DIRTY_BITS) && !level)
			sibling = slat_unprotected(format, sibling);
		/* Unless the table has been merged away meanwhile. */
		if (place.level == level)
			fill_table(worker, place,
				   slat_as_old_as(format, sibling, leaf->entry) |
					   slat_address_bits(format, slat_round_down(format, hpa,
										     level + 1)));
	}
}
