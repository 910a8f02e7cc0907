/* SPDX-License-Identifier: MIT */
/*
 * Guest memory that its host moves about. Each page has two frames: the one in use, and one full of
 * poison. A block is one huge host page while all its pages are on the same side.
 *
 * Only some pages of each block are used, and of those one word for each vCPU. They are numbered
 * from 0 to PAGES, and a host address is a page's offset in the memory.
 */
#ifndef TESTS_HOSTS_MOVING_MEMORY_H
#define TESTS_HOSTS_MOVING_MEMORY_H

#include "hosts.h"

#define VCPUS 64U
#define BLOCKS 6U
#define PAGES_A_BLOCK 8U
#define PAGES (BLOCKS * PAGES_A_BLOCK)

/* Neighbours at the start of the block, and more at its end. */
static inline uint64_t page_offset(unsigned int page)
{
	unsigned int nth = page % PAGES_A_BLOCK;

	return page / PAGES_A_BLOCK * span(1) +
	       (nth < PAGES_A_BLOCK / 2 ? nth : entries_at(0) - PAGES_A_BLOCK + nth) * span(0);
}

void create_moving_memory(void);
/* Checks that nothing has written to a poisoned frame. */
void destroy_moving_memory(void);

enum slat_result find_moving_page(void *context, struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page);
void find_moving_pages(void *context, struct slat_hva start, struct slat_page_run *run);

/* These invalidate, and may run on several threads. */
void move_page(struct slat_agent *agent, unsigned int page);
/* All of the block ends up on one side. */
void move_block(struct slat_agent *agent, unsigned int block);

/* As the host would, while vCPUs write. */
void copy_page(unsigned int page, uint64_t words[VCPUS]);

#endif
