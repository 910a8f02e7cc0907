/* SPDX-License-Identifier: MIT */
/* The walk from the root to one address. Lockless. */
#ifndef SLAT_SRC_TREE_DESCEND_H
#define SLAT_SRC_TREE_DESCEND_H

#include "tree/change.h"

SLAT_INLINE struct slat_place slat_descend_plain(const struct slat_tree *tree, uint64_t gpa,
						 unsigned int floor)
{
	const uint64_t table_mask = tree->format.table_mask;
	const uint64_t table_value = tree->format.table_value;
	const uint64_t address_mask = tree->format.address_mask;
	const uintptr_t table_offset = tree->host.table_offset;
	struct slat_place place = { .gpa = gpa };
	uint64_t *entries = tree->root_entries;

#pragma GCC unroll 5
	for (unsigned int above = SLAT_MAX_LEVELS; above; above--) {
		if (above == SLAT_MAX_LEVELS && tree->format.levels < SLAT_MAX_LEVELS)
			continue;
		place.level = above - 1;
		place.slot = &entries[(gpa >> SLAT_PLAIN_SHIFT(place.level)) &
				      (SLAT_BIT(SLAT_PLAIN_BITS) - 1)];
		place.entry = slat_read(place.slot);
		if (!place.level || slat_unlikely(place.level == floor ||
						  (place.entry & table_mask) != table_value))
			break;
		entries = (uint64_t *)((place.entry & address_mask) + table_offset);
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

/*
 * The entry for @gpa at level @floor, or the one above it that is no table. Constant shifts halve
 * the instructions of a walk, which is why the plain geometry has its own.
 */
SLAT_INLINE struct slat_place slat_descend(const struct slat_tree *tree, uint64_t gpa,
					   unsigned int floor)
{
	if (slat_likely(tree->plain_geometry))
		return slat_descend_plain(tree, gpa, floor);
	return slat_descend_any(tree, gpa, floor);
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
