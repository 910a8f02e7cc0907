/* SPDX-License-Identifier: MIT */
/*
 * The host's memory manager, which slat knows only through find_page().
 *
 * The guest's RAM has host addresses from RAM_HVA on, and is backed as far as memory lasts: by
 * contiguous huge pages, or by a few base pages that can be moved and swapped. Every other host
 * address is a physical one.
 */
#ifndef METAL_MEMORY_H
#define METAL_MEMORY_H

#include <slat/reclaim.h>

#include "runtime/layout.h"

#define RAM_HVA (1UL << 44)
#define RAM_BYTES GIB
#define MOVABLE_PAGES 16U

void memory_init(uint64_t bytes);

bool memory_has_a_page_of(unsigned int level);

/* Starts afresh, with host pages of this level. No slot may be using the RAM. */
void memory_reset(unsigned int level);

enum slat_result memory_find_page(struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page);

/* Where the host itself finds a byte of RAM, or NULL if it is not in memory. */
void *memory_at(struct slat_hva address);

/*
 * Call these on a movable page while it is being invalidated. They fill the frame that it leaves
 * with rubbish, for any CPU that still has a translation to it.
 */
void memory_move(struct slat_hva page);
void memory_swap_out(struct slat_hva page);

/* Tells @area, unless NULL, of each movable page that comes into memory. */
void memory_tell(struct slat_area *area);

#endif
