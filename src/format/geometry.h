/* SPDX-License-Identifier: MIT */
/* The sizes that follow from a format's shifts. */
#ifndef SLAT_SRC_FORMAT_GEOMETRY_H
#define SLAT_SRC_FORMAT_GEOMETRY_H

#include "bits.h"
#include "format/format.h"

/* The geometry that most hardware has: 4 KiB pages, and 512 entries in each of 4 or 5 levels. */
#define SLAT_PLAIN_BITS 9U
#define SLAT_PLAIN_SHIFT(level) (12U + SLAT_PLAIN_BITS * (level))
#define SLAT_PLAIN_GEOMETRY(count)                                                                 \
	.levels = (count), .max_leaf_level = 2, .shift = { 12, 21, 30, 39, 48, 57 }

static inline size_t slat_plain_index(uint64_t gpa, unsigned int level)
{
	return (gpa >> SLAT_PLAIN_SHIFT(level)) & (SLAT_BIT(SLAT_PLAIN_BITS) - 1);
}

static inline uint64_t slat_span(const struct slat_format *format, unsigned int level)
{
	return SLAT_BIT(format->shift[level]);
}

/* The first address that the tree cannot translate. */
static inline uint64_t slat_gpa_limit(const struct slat_format *format)
{
	return slat_span(format, format->levels);
}

static inline uint64_t slat_offset_in(const struct slat_format *format, uint64_t address,
				      unsigned int level)
{
	return address & (slat_span(format, level) - 1);
}

static inline uint64_t slat_round_down(const struct slat_format *format, uint64_t address,
				       unsigned int level)
{
	return address - slat_offset_in(format, address, level);
}

static inline unsigned int slat_entries_in(const struct slat_format *format, unsigned int level)
{
	return 1U << (format->shift[level + 1] - format->shift[level]);
}

static inline unsigned int slat_index(const struct slat_format *format, uint64_t gpa,
				      unsigned int level)
{
	return (unsigned int)(gpa >> format->shift[level]) & (slat_entries_in(format, level) - 1);
}

bool slat_format_is_plain(const struct slat_format *format);

#endif
