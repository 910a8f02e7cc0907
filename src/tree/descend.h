/* SPDX-License-Identifier: MIT */
/* The walk from the root to one address. Lockless. */
#ifndef SLAT_SRC_TREE_DESCEND_H
#define SLAT_SRC_TREE_DESCEND_H

#include "tree/change.h"

/* All that a walk of the plain geometry needs. A host that knows these can pass constants. */
struct slat_plain_view {
	uint64_t *root_entries;
	unsigned int levels;
	uint64_t table_mask;
	uint64_t table_value;
	uint64_t address_mask;
	uintptr_t table_offset;
};

SLAT_INLINE struct slat_plain_view slat_plain_view_of(const struct slat_tree *tree)
{
	const struct slat_format *format = &tree->format;

	return (struct slat_plain_view){ tree->root_entries,   format->levels,
					 format->table_mask,   format->table_value,
					 format->address_mask, tree->host.table_offset };
}

/* Constant shifts halve the instructions of a walk, which is why this geometry has its own. */
SLAT_INLINE struct slat_place slat_descend_plain(struct slat_plain_view view, uint64_t gpa,
						 unsigned int floor)
{
	struct slat_place place = { .gpa = gpa };
	uint64_t *entries = view.root_entries;

#pragma GCC unroll 5
	for (unsigned int above = SLAT_MAX_LEVELS; above; above--) {
		if (above == SLAT_MAX_LEVELS && slat_likely(view.levels < SLAT_MAX_LEVELS))
			continue;
		place.level = above - 1;
		place.slot = &entries[slat_plain_index(gpa, place.level)];
		place.entry = slat_read(place.slot);
		if (!place.level ||
		    slat_unlikely(place.level == floor ||
				  (place.entry & view.table_mask) != view.table_value))
			break;
		entries = (uint64_t *)((place.entry & view.address_mask) + view.table_offset);
	}
	return place;
}

SLAT_INLINE struct slat_place slat_descend_any(const struct slat_tree *tree, uint64_t gpa,
					       unsigned int floor)
{
	struct slat_place place = { .gpa = gpa, .level = slat_top_level(tree) };
	uint64_t *entries = tree->root_entries;

	for (;; place.level--) {
		place.slot = &entries[slat_index(&tree->format, gpa, place.level)];
		place.entry = slat_read(place.slot);
		if (place.level == floor || !slat_is_table(&tree->format, place.entry, place.level))
			return place;
		entries = slat_entries_below(tree, place.entry);
	}
}

/* The entry for @gpa at level @floor, or the one above it that is no table. */
SLAT_INLINE struct slat_place slat_descend(const struct slat_tree *tree, uint64_t gpa,
					   unsigned int floor)
{
	if (slat_likely(tree->plain_gpa_limit))
		return slat_descend_plain(slat_plain_view_of(tree), gpa, floor);
	return slat_descend_any(tree, gpa, floor);
}

/* Finds the entry that points at @table. False if it has been unlinked. */
static inline bool slat_find_link(const struct slat_tree *tree, const struct slat_table *table,
				  struct slat_place *place)
{
	*place = slat_descend(tree, table->gpa, table->level + 1U);
	return slat_is_table(&tree->format, place->entry, place->level) &&
	       slat_entries_below(tree, place->entry) == table->entries;
}

/* The host address that the leaf at @place gives to place->gpa. */
static inline uint64_t slat_translate(const struct slat_format *format,
				      const struct slat_place *place)
{
	return slat_address_of(format, place->entry) +
	       slat_offset_in(format, place->gpa, place->level);
}

/* Stores each entry on the way to @gpa in @entries[its level]. Returns the lowest such level. */
unsigned int slat_record_descent(const struct slat_tree *tree, uint64_t gpa, uint64_t *entries);

#endif
