/* SPDX-License-Identifier: MIT */
/* Where things lie in a block. The root comes first, as it needs the most alignment. */
#ifndef SLAT_BLOCK_LAYOUT_H
#define SLAT_BLOCK_LAYOUT_H

#include <slat/block.h>

struct slat_block_layout {
	size_t alignment;
	/* Offsets, in ascending order. */
	size_t tables;
	size_t headers;
	size_t state;
	size_t heap;
	size_t end;
};

/* Copies @config with its defaults filled in, and lays a block out for it. */
enum slat_result slat_block_lay_out(const struct slat_block_config *config,
				    struct slat_block_config *copy,
				    struct slat_block_layout *layout);

#endif
