/* SPDX-License-Identifier: MIT */
/* Refusing bad arguments, before anything changes. */
#ifndef SLAT_SRC_TREE_ARGUMENTS_H
#define SLAT_SRC_TREE_ARGUMENTS_H

#include "tree/state.h"

#define SLAT_RANGE_FLAGS (SLAT_NO_YIELD | SLAT_DEFER_FLUSH)

static inline enum slat_result slat_check_extent(const struct slat_format *format, uint64_t start,
						 uint64_t bytes, uint64_t limit,
						 enum slat_result too_large)
{
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	if (slat_offset_in(format, start | bytes, 0))
		return SLAT_MISALIGNED;
	if (start + (bytes - 1) < start)
		return SLAT_RANGE_WRAPS;
	return start + (bytes - 1) < limit ? SLAT_OK : too_large;
}

/* @own_flags are those that the operation takes besides SLAT_RANGE_FLAGS. */
static inline enum slat_result slat_check_range(const struct slat_tree *tree,
						struct slat_range range, unsigned int flags,
						unsigned int own_flags)
{
	if (flags & ~(SLAT_RANGE_FLAGS | own_flags))
		return SLAT_BAD_FLAGS;
	return slat_check_extent(&tree->format, range.start.value, range.bytes,
				 slat_gpa_limit(&tree->format), SLAT_GPA_TOO_LARGE);
}

static inline enum slat_result slat_check_host_range(const struct slat_tree *tree,
						     struct slat_hpa start, uint64_t bytes)
{
	return slat_check_extent(&tree->format, start.value, bytes, slat_hpa_limit(&tree->format),
				 SLAT_HPA_TOO_LARGE);
}

static inline enum slat_result slat_check_leaf(const struct slat_tree *tree,
					       unsigned int permissions, enum slat_memory_type type)
{
	if ((unsigned int)type >= SLAT_MEMORY_TYPES)
		return SLAT_BAD_MEMORY_TYPE;
	if (permissions > SLAT_RWX || !tree->new_leaf[type][permissions])
		return tree->new_leaf[type][SLAT_READ] ? SLAT_BAD_PERMISSIONS
						       : SLAT_BAD_MEMORY_TYPE;
	return SLAT_OK;
}

static inline enum slat_result slat_check_level(const struct slat_tree *tree, unsigned int level)
{
	return level <= tree->format.max_leaf_level ? SLAT_OK : SLAT_BAD_LEVEL;
}

static inline enum slat_result slat_check_access_kind(unsigned int access)
{
	return access && access <= SLAT_RWX ? SLAT_OK : SLAT_BAD_ACCESS;
}

/* What both kinds of fault are given. */
static inline enum slat_result slat_check_access(const struct slat_tree *tree, struct slat_gpa gpa,
						 unsigned int access, unsigned int level)
{
	if (gpa.value >= slat_gpa_limit(&tree->format))
		return SLAT_GPA_TOO_LARGE;
	if (slat_check_access_kind(access) != SLAT_OK)
		return SLAT_BAD_ACCESS;
	return slat_check_level(tree, level);
}

#endif
