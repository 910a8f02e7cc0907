/* SPDX-License-Identifier: MIT */
#include "format/entry.h"

unsigned int slat_format_levels(const struct slat_format *format)
{
	return format->levels;
}

unsigned int slat_format_max_leaf_level(const struct slat_format *format)
{
	return format->max_leaf_level;
}

uint64_t slat_format_span(const struct slat_format *format, unsigned int level)
{
	return level <= format->levels ? slat_span(format, level) : 0;
}

/* No less than what an entry's address field can tell apart. */
static size_t bytes_at(const struct slat_format *format, unsigned int level)
{
	return slat_max(slat_entries_in(format, level) * sizeof(uint64_t),
			slat_address_unit(format));
}

size_t slat_format_table_bytes(const struct slat_format *format)
{
	size_t bytes = 0;

	for (unsigned int level = 0; level + 1 < format->levels; level++)
		bytes = slat_max(bytes, bytes_at(format, level));
	return bytes;
}

size_t slat_format_root_bytes(const struct slat_format *format)
{
	return bytes_at(format, format->levels - 1);
}

bool slat_format_is_plain(const struct slat_format *format)
{
	for (unsigned int level = 0; level <= format->levels; level++)
		if (format->shift[level] != SLAT_PLAIN_SHIFT(level))
			return false;
	return format->levels >= 4 && !format->address_shift && !format->swapped;
}
