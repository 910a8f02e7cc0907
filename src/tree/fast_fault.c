/* SPDX-License-Identifier: MIT */
/*
 * The lockless fault. It only turns on what the leaf itself says was granted, by a
 * compare-and-swap of that very leaf, so it cannot bring back a page that was unmapped. In a table
 * that has been unlinked it changes nothing that hardware can use after the flush.
 */
#include "tree/arguments.h"
#include "tree/descend.h"
#include "tree/fault.h"
#include "tree/flush.h"

/*
 * The CPU would fault for good if it waits for a bit to be set, or holds an older entry. After a
 * lost race it faults once more.
 */
enum slat_result slat_end_allowed_fault(struct slat_worker *worker, const struct slat_place *place,
					unsigned int access)
{
	const struct slat_format *format = &worker->tree->format;
	const uint64_t needed = format->accessed | (access & SLAT_WRITE ? format->dirty : 0);
	const uint64_t leaf = place->entry | (needed & format->set_or_faulted_for);
	const bool changed = leaf != place->entry && slat_try_change(worker, place, leaf);

	if (format->caches_denials)
		slat_flush_locally(worker, place->gpa, format->caches_absence);
	return changed ? SLAT_OK : SLAT_SPURIOUS;
}

enum slat_result slat_fast_fault(struct slat_worker *worker, struct slat_gpa gpa,
				 unsigned int access, unsigned int max_write_level)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	enum slat_result result = slat_check_access(tree, gpa, access, max_write_level);
	struct slat_place place;
	uint64_t leaf;

	if (result != SLAT_OK)
		return result;

	do {
		place = slat_descend(tree, gpa.value, 0);
		if (!slat_is_present(format, place.entry))
			return slat_is_frozen(format, place.entry) ? SLAT_RETRY : SLAT_NOT_MAPPED;
		if (slat_allows(format, place.entry, access))
			return slat_end_allowed_fault(worker, &place, access);

		leaf = slat_made_young(format, place.entry);
		if ((access & SLAT_WRITE) && slat_may_write(format, leaf) &&
		    place.level <= max_write_level)
			leaf = slat_turn_on(format, leaf, format->write | format->dirty);
		if (!slat_allows(format, leaf, access))
			return SLAT_DENIED;
	} while (!slat_try_swap(place.slot, &place.entry, leaf));
	slat_end_fault(worker, &place, false);
	return SLAT_OK;
}
