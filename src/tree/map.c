/* SPDX-License-Identifier: MIT */
/* Mapping a range. Exclusive mode, so an entry that is not present is this thread's to fill. */
#include "tree/arguments.h"
#include "tree/flush.h"
#include "tree/link.h"
#include "tree/maintain.h"
#include "tree/unmap.h"
#include "tree/walk.h"

static unsigned int largest_level(const struct slat_tree *tree, struct slat_range rest,
				  uint64_t hpa)
{
	unsigned int level = tree->max_leaf_level;

	while (slat_span(&tree->format, level) > rest.bytes ||
	       slat_offset_in(&tree->format, rest.start.value | hpa, level))
		level--;
	return level;
}

/* A leaf never points at another page in one step: the old one is removed and flushed first. */
static enum slat_result vacate_step(struct slat_walk *walk)
{
	const struct slat_place *place = &walk->place;
	struct slat_range block = SLAT_RANGE(place->gpa, slat_step_end(walk) - place->gpa);
	enum slat_result result;

	if (!place->level) {
		slat_remove_base_pages(walk->worker, place, walk->count);
		slat_flush_if_stale(walk->worker);
		return SLAT_OK;
	}
	if (!slat_is_present(&walk->worker->tree->format, place->entry))
		return SLAT_OK;

	/* This may yield, but its last act empties the block. The walk yields here once at most. */
	result = slat_unmap_valid_range(walk->worker, &block,
					(walk->flags & SLAT_NO_YIELD) | SLAT_UNMAP_TO_REPLACE);
	if (slat_is_table(&walk->worker->tree->format, place->entry, place->level))
		slat_walk_charge_table(walk);
	slat_walk_forget_path(walk);
	return result == SLAT_OK ? SLAT_RETRY : result;
}

static void fill_step(struct slat_walk *walk, uint64_t base_leaf)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_tree *tree = worker->tree;
	const struct slat_place *place = &walk->place;
	uint64_t span = slat_span(&tree->format, place->level);
	uint64_t leaf = slat_sized(&tree->format, base_leaf, place->level, tree->nx_huge_pages);

	slat_maintain_for_new(worker, leaf, walk->count * span);
	for (unsigned int i = 0; i < walk->count; i++) {
		slat_store_over_absent(place->slot + i, leaf);
		slat_tell_watcher(worker, place->gpa + i * span, place->level, tree->format.empty,
				  leaf);
		leaf = slat_advanced(&tree->format, leaf, span);
	}
	slat_count_leaves(worker, place->level, walk->count);
	slat_gather_grant(worker, place->gpa, slat_step_end(walk));
}

static enum slat_result check_mapping(const struct slat_tree *tree,
				      const struct slat_mapping *mapping, unsigned int flags)
{
	enum slat_result result = slat_check_range(tree, mapping->range, flags, 0);

	if (result == SLAT_OK)
		result = slat_check_host_range(tree, mapping->hpa, mapping->range.bytes);
	if (result == SLAT_OK)
		result = slat_check_leaf(tree, mapping->permissions, mapping->type);
	return result;
}

enum slat_result slat_map(struct slat_worker *worker, struct slat_mapping *mapping,
			  unsigned int flags)
{
	const struct slat_tree *tree = worker->tree;
	enum slat_result result = check_mapping(tree, mapping, flags);
	struct slat_walk walk;

	if (result != SLAT_OK)
		return result;

	/* An unmap of this range may have deferred its flush. */
	slat_flush_if_stale(worker);

	slat_walk_begin(&walk, worker, mapping->range, 0, flags);
	while (slat_link_can_go_on(result) && mapping->range.bytes) {
		walk.floor = largest_level(tree, mapping->range, mapping->hpa.value);
		slat_walk_next(&walk);

		if (slat_is_retired(tree)) {
			result = SLAT_RETIRED;
		} else if (walk.place.level > walk.floor) {
			result = slat_try_link(worker, &walk.place, mapping->hpa.value, 0);
		} else if ((result = vacate_step(&walk)) == SLAT_OK) {
			fill_step(&walk,
				  tree->new_leaf[mapping->type][mapping->permissions] |
					  slat_address_bits(&tree->format, mapping->hpa.value));
			slat_walk_advance(&walk);
			mapping->hpa.value += walk.place.gpa - mapping->range.start.value;
			mapping->range = slat_walk_rest(&walk);
		}
		/* At each step, since a yield or an error may come next. */
		slat_walker_barrier();
	}
	slat_walk_end(&walk);
	return result;
}
