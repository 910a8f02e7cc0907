/* SPDX-License-Identifier: MIT */
/* Measuring a block, and dividing it into tables, their headers, its state and the heap. */
#include "layout.h"

#include "seam.h"

/* Sets *@end to the offset after @count things of @bytes at @start. False if that overflows. */
static bool place(size_t start, uint64_t count, size_t bytes, size_t *end)
{
	return !__builtin_mul_overflow(count, bytes, end) &&
	       !__builtin_add_overflow(start, *end, end);
}

enum slat_result slat_block_lay_out(const struct slat_block_config *config,
				    struct slat_block_config *copy,
				    struct slat_block_layout *layout)
{
	enum slat_result result = slat_config_copy(copy, sizeof(*copy), config);
	size_t table_bytes;

	if (result != SLAT_OK)
		return result;
	/* The layout and the plan rest on the sizes of the engine's private structs. */
	if (slat_version() != SLAT_VERSION_NUMBER)
		return SLAT_BAD_VERSION;
	if (!copy->format)
		return SLAT_BAD_FORMAT;
	copy->cpus = slat_max(copy->cpus, 1);

	table_bytes = slat_format_table_bytes(copy->format);
	layout->alignment = slat_max(slat_format_root_bytes(copy->format), table_bytes);
	layout->tables = layout->alignment;
	if (!place(layout->tables, copy->tables, table_bytes, &layout->headers) ||
	    !place(layout->headers, copy->tables + 1, sizeof(struct slat_table), &layout->state) ||
	    !place(layout->state, 1, sizeof(struct slat_block), &layout->heap) ||
	    !place(layout->heap, copy->cpus, sizeof(struct slat_block_cpu), &layout->heap) ||
	    !place(layout->heap, 1, copy->heap_bytes, &layout->end))
		return SLAT_RANGE_WRAPS;
	return SLAT_OK;
}

enum slat_result slat_block_measure(const struct slat_block_config *config, size_t *bytes,
				    size_t *alignment)
{
	struct slat_block_config copy;
	struct slat_block_layout layout;
	enum slat_result result = slat_block_lay_out(config, &copy, &layout);

	if (result == SLAT_OK) {
		*bytes = layout.end;
		*alignment = layout.alignment;
	}
	return result;
}
