/* SPDX-License-Identifier: MIT */
/*
 * Unmapping and teardown. The first pass removes every leaf, a last-level table at a time where it
 * can. Later passes detach the emptied tables level by level, so that no step has a subtree to
 * dispose of.
 */
#include "tree/unmap.h"

#include "tree/arguments.h"
#include "tree/detach.h"
#include "tree/flush.h"
#include "tree/link.h"
#include "tree/report.h"
#include "tree/walk.h"

static bool has_clean_leaf(const struct slat_format *format, const struct slat_group *group)
{
	for (unsigned int i = 0; i < group->count; i++)
		if (slat_is_present(format, group->entries[i]) &&
		    !slat_is_dirty(format, group->entries[i]))
			return true;
	return false;
}

/*
 * Reports the entries that were @removed from @first on, and sees to their flush. If hardware may
 * yet mark one dirty in its emptied slot, the flush cannot wait: only it makes that bit final.
 */
static void report_and_gather(struct slat_worker *worker, const struct slat_place *first,
			      uint64_t *removed, unsigned int count)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	const struct slat_group group = { removed, count, first->level, first->gpa };
	const uint64_t start = slat_round_down(format, first->gpa, first->level);
	const uint64_t end = start + count * slat_span(format, first->level);

	if (slat_likely(!format->late_bits) || !has_clean_leaf(format, &group)) {
		if (slat_report_removed(worker, &group))
			slat_gather(worker, start, end, first->level);
		return;
	}

	slat_gather(worker, start, end, first->level);
	slat_flush(worker);
	for (unsigned int i = 0; i < count; i++)
		removed[i] |= slat_peek(&first->slot[i]) & format->late_bits;
	slat_report_removed(worker, &group);
}

SLAT_NOINLINE void slat_remove_base_pages(struct slat_worker *worker,
					  const struct slat_place *first, unsigned int count)
{
	const struct slat_tree *tree = worker->tree;
	const uint64_t empty = tree->format.empty;
	const uint64_t page = slat_span(&tree->format, 0);
	uint64_t removed[SLAT_GROUP];

	for (unsigned int done = 0; done < count; done += SLAT_GROUP) {
		const struct slat_place group = { .slot = first->slot + done,
						  .gpa = first->gpa + done * page };
		const unsigned int size = slat_group_size(count, done);

		for (unsigned int i = 0; i < size; i++) {
			uint64_t *slot = group.slot + i;

			removed[i] = empty;
			if (slat_peek(slot) == empty)
				continue;
			removed[i] = slat_take(tree, slot, empty);
			slat_tell_watcher(worker, group.gpa + i * page, 0, removed[i], empty);
		}
		report_and_gather(worker, &group, removed, size);
	}
}

/* A huge leaf, or a marker. */
static bool try_remove_entry(struct slat_worker *worker, const struct slat_place *place)
{
	uint64_t removed = place->entry;

	if (!slat_try_change(worker, place, worker->tree->format.empty))
		return false;
	report_and_gather(worker, place, &removed, 1);
	return true;
}

static bool try_detach_step(struct slat_walk *walk)
{
	struct slat_worker *worker = walk->worker;

	if (!slat_try_detach(worker, &walk->place))
		return false;
	slat_walk_charge_table(walk);

	/* A retired tree needs no flush, so a batch would only make others wait. */
	if (slat_is_retired(worker->tree) || slat_batch_is_full(worker))
		slat_dispose_detached(worker, slat_walk_next_table(walk));
	return true;
}

/* SLAT_OK to advance, SLAT_RETRY to look at the address again, or what stops the operation. */
static enum slat_result unmap_step(struct slat_walk *walk)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_format *format = &worker->tree->format;
	const struct slat_place *place = &walk->place;

	if (!place->level) {
		slat_remove_base_pages(worker, place, walk->count);
		return SLAT_OK;
	}
	if (place->entry == format->empty) {
		slat_walk_widen_over_holes(walk);
		return SLAT_OK;
	}

	if (slat_is_table(format, place->entry, place->level)) {
		if (slat_step_is_inside(walk))
			return try_detach_step(walk) ? SLAT_OK : SLAT_RETRY;
		/* A table at an edge stays, and the walk goes into it. */
		walk->floor = 0;
		return SLAT_RETRY;
	}

	if (slat_is_present(format, place->entry) && !slat_step_is_inside(walk) &&
	    !(walk->flags & SLAT_UNMAP_WHOLE_LEAVES) && !slat_is_retired(worker->tree)) {
		enum slat_result result = slat_try_split(worker, place, 0);

		return slat_link_can_go_on(result) ? SLAT_RETRY : result;
	}
	return try_remove_entry(worker, place) ? SLAT_OK : SLAT_RETRY;
}

static enum slat_result remove_leaves(struct slat_walk *walk)
{
	while (slat_walk_next(walk)) {
		enum slat_result result = unmap_step(walk);

		if (result == SLAT_OK) {
			slat_walk_advance(walk);
			walk->floor = 1;
		} else if (result != SLAT_RETRY) {
			return result;
		}
	}
	return SLAT_OK;
}

static void remove_upper_tables(struct slat_walk *walk, uint64_t end)
{
	const struct slat_tree *tree = walk->worker->tree;
	const struct slat_format *format = &tree->format;

	for (unsigned int level = 2;
	     level <= slat_top_level(tree) && slat_span(format, level) <= end - walk->start;
	     level++) {
		slat_walk_again(walk, end, level);
		while (slat_walk_next(walk)) {
			slat_walk_widen_over_holes(walk);
			if (!slat_is_table(format, walk->place.entry, walk->place.level) ||
			    !slat_step_is_inside(walk) || try_detach_step(walk))
				slat_walk_advance(walk);
		}
	}
}

enum slat_result slat_unmap(struct slat_worker *worker, struct slat_range *range,
			    unsigned int flags)
{
	enum slat_result result =
		slat_check_range(worker->tree, *range, flags, SLAT_UNMAP_WHOLE_LEAVES);
	struct slat_walk walk;

	if (result != SLAT_OK)
		return result;

	slat_walk_begin(&walk, worker, *range, 1, flags);
	result = remove_leaves(&walk);
	*range = slat_walk_rest(&walk);
	remove_upper_tables(&walk, range->start.value);
	slat_walk_end(&walk);
	return result;
}
