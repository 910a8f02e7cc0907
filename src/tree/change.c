/* SPDX-License-Identifier: MIT */
#include "tree/change.h"

#include "tree/flush.h"

uint64_t slat_take(const struct slat_tree *tree, uint64_t *slot, uint64_t entry)
{
	uint64_t held = slat_read(slot);

	for (;;) {
		if (slat_is_frozen(&tree->format, held)) {
			slat_relax(tree);
			held = slat_read(slot);
		} else if (slat_try_swap(slot, &held, entry)) {
			return held;
		}
	}
}

/* What hardware wrote to a huge leaf after it was frozen goes to the children that replace it. */
static void hand_late_bits_down(const struct slat_tree *tree, const struct slat_place *place,
				uint64_t table_entry)
{
	const struct slat_format *format = &tree->format;
	const uint64_t late = slat_peek(place->slot) & format->late_bits;
	uint64_t *children = slat_entries_below(tree, table_entry);

	for (unsigned int i = 0; late && i < slat_entries_in(format, place->level - 1); i++)
		children[i] |= late;
}

bool slat_try_break_and_make(struct slat_worker *worker, const struct slat_place *place,
			     uint64_t entry)
{
	uint64_t expected = place->entry;

	if (!slat_try_swap(place->slot, &expected, worker->tree->format.frozen))
		return false;
	slat_gather_entry(worker, place->gpa, place->level, place->entry);
	slat_flush(worker);
	if (slat_is_table(&worker->tree->format, entry, place->level))
		hand_late_bits_down(worker->tree, place, entry);
	slat_store_over_absent(place->slot, entry);
	/* No flush follows, and a walker must not find the break after the operation is over. */
	slat_walker_barrier();
	slat_tell_watcher(worker, place->gpa, place->level, place->entry, entry);
	return true;
}

bool slat_try_resize(struct slat_worker *worker, const struct slat_place *place, uint64_t entry)
{
	const struct slat_format *format = &worker->tree->format;

	if (format->break_before_make)
		return slat_try_break_and_make(worker, place, entry);
	if (!slat_try_change(worker, place, entry))
		return false;
	if (slat_is_table(format, place->entry, place->level))
		slat_gather_entry(worker, place->gpa, place->level, place->entry);
	return true;
}
