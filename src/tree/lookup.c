/* SPDX-License-Identifier: MIT */
#include "seam.h"

static SLAT_NOINLINE enum slat_result look_up_any(const struct slat_tree *tree, uint64_t gpa,
						  struct slat_translation *translation)
{
	const struct slat_format *format = &tree->format;
	struct slat_pte_ref pte;

	if (gpa >= slat_gpa_limit(format))
		return SLAT_GPA_TOO_LARGE;

	pte = slat_find_pte_any(tree, gpa, 0);
	if (!slat_is_present(format, pte.entry))
		return slat_is_frozen(format, pte.entry) ? SLAT_RETRY : SLAT_NOT_MAPPED;
	*translation = (struct slat_translation){ SLAT_HPA(slat_translate(format, &pte)), pte.entry,
						  pte.level };
	return SLAT_OK;
}

enum slat_result slat_lookup(const struct slat_tree *tree, struct slat_gpa gpa,
			     struct slat_translation *translation)
{
	struct slat_pte_ref pte;

	if (slat_unlikely(gpa.value >= tree->plain_gpa_limit))
		return look_up_any(tree, gpa.value, translation);

	pte = slat_find_pte_plain(slat_plain_view_of(tree), gpa.value, 0);
	if (slat_unlikely(!slat_is_present(&tree->format, pte.entry)))
		return pte.entry == tree->format.frozen ? SLAT_RETRY : SLAT_NOT_MAPPED;

	translation->hpa.value = (pte.entry & tree->format.address_mask) |
				 (gpa.value & tree->offset_mask[pte.level]);
	translation->entry = pte.entry;
	translation->level = pte.level;
	return SLAT_OK;
}

unsigned int slat_record_walk(const struct slat_tree *tree, uint64_t gpa, uint64_t *entries)
{
	const uint64_t *table = tree->root_entries;

	for (unsigned int level = slat_top_level(tree);; level--) {
		entries[level] = slat_read_pte(&table[slat_index(&tree->format, gpa, level)]);
		if (!slat_is_table(&tree->format, entries[level], level))
			return level;
		table = slat_entries_below(tree, entries[level]);
	}
}
