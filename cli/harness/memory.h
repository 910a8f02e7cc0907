/* SPDX-License-Identifier: MIT */
/* Host memory for a guest. */
#ifndef HARNESS_MEMORY_H
#define HARNESS_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum backing {
	BACKING_THP,
	BACKING_SMALL,
	/* These two need pages in the host's hugetlb pool. */
	BACKING_HUGETLB_2M,
	BACKING_HUGETLB_1G,
};

/*
 * Zeroed, aligned to 2 MiB or its page size, and a mapping of its own. Huge pages are populated,
 * and checked to be huge; small ones come when they are touched.
 */
void *memory_map(size_t size, enum backing backing);
/* Zeroed and populated: small pages, or hugetlb ones. @sharing is MAP_SHARED or MAP_PRIVATE. */
void *memory_map_pages(size_t size, size_t page_size, int sharing);
void memory_unmap(void *memory, size_t size);

/*
 * Makes the host invalidate every 2 MiB block that the range touches, with its contents and its
 * writability intact. A transparent huge page that is covered in part is mapped small from then on.
 */
void memory_invalidate(void *start, size_t size);

/* A field of /proc/self/smaps, such as "Referenced:", for the mapping that starts at @memory. */
uint64_t memory_smaps_bytes(const void *memory, const char *field);

#endif
