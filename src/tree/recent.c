/* SPDX-License-Identifier: MIT */
#include "tree/recent.h"

#include "tree/descend.h"

uint64_t *slat_find_and_remember_table(struct slat_worker *worker, uint64_t gpa)
{
	const struct slat_tree *tree = worker->tree;
	uint64_t version = slat_shape_version(tree);
	struct slat_place place = slat_descend_plain(slat_plain_view_of(tree), gpa, 1);

	if (!slat_is_table(&tree->format, place.entry, place.level) || slat_is_retired(tree))
		return NULL;
	worker->recent =
		(struct slat_recent_table){ slat_entries_below(tree, place.entry), gpa, version };
	return worker->recent.entries;
}
