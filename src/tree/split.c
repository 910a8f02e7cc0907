/* SPDX-License-Identifier: MIT */
/* Eager splitting. link.c builds the tables. */
#include "tree/arguments.h"
#include "tree/link.h"
#include "tree/walk.h"

enum slat_result slat_split(struct slat_worker *worker, struct slat_range *range,
			    unsigned int level, unsigned int flags)
{
	const struct slat_tree *tree = worker->tree;
	enum slat_result result = slat_check_range(tree, *range, flags, SLAT_SPLIT_BY_DIRTY_BITS);
	const unsigned int how = flags & SLAT_SPLIT_BY_DIRTY_BITS ? SLAT_LINK_BY_DIRTY_BITS : 0;
	struct slat_walk walk;

	slat_assert_mode(worker, SLAT_SHARED);
	if (result == SLAT_OK)
		result = slat_check_level(tree, level);
	if (result != SLAT_OK)
		return result;
	if (how && !tree->format.hardware_sets_dirty)
		return SLAT_NO_DIRTY_BIT;

	slat_walk_begin(&walk, worker, *range,
			(unsigned int)slat_min(level + 1, slat_top_level(tree)), flags);
	while (slat_is_ok_or_retry(result) && slat_walk_next(&walk)) {
		const struct slat_pte_ref *pte = &walk.pte;

		if (pte->level <= level || !slat_is_leaf(&tree->format, pte->entry, pte->level)) {
			slat_walk_advance(&walk);
			continue;
		}

		result = slat_try_split(worker, pte, how);
		if (result != SLAT_OK)
			continue;
		slat_walk_charge_table(&walk);
		if (pte->level == walk.min_level)
			slat_walk_advance(&walk);
	}
	slat_walk_end(&walk);

	*range = slat_walk_rest(&walk);
	return range->bytes ? result : SLAT_OK;
}
