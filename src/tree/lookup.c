/* SPDX-License-Identifier: MIT */
#include "tree/descend.h"

enum slat_result slat_lookup(const struct slat_tree *tree, struct slat_gpa gpa,
			     struct slat_translation *translation)
{
	const struct slat_format *format = &tree->format;
	struct slat_place place;

	if (slat_unlikely(gpa.value >= slat_gpa_limit(format)))
		return SLAT_GPA_TOO_LARGE;

	place = slat_descend(tree, gpa.value, 0);
	if (slat_unlikely(!slat_is_present(format, place.entry)))
		return place.entry == format->frozen ? SLAT_RETRY : SLAT_NOT_MAPPED;

	translation->hpa = SLAT_HPA(slat_translate(format, &place));
	translation->entry = place.entry;
	translation->level = place.level;
	return SLAT_OK;
}

unsigned int slat_record_descent(const struct slat_tree *tree, uint64_t gpa, uint64_t *entries)
{
	const uint64_t *table = tree->root_entries;

	for (unsigned int level = slat_top_level(tree);; level--) {
		entries[level] = slat_read(&table[slat_index(&tree->format, gpa, level)]);
		if (!slat_is_table(&tree->format, entries[level], level))
			return level;
		table = slat_entries_below(tree, entries[level]);
	}
}
