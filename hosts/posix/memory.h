/* SPDX-License-Identifier: MIT */
/* Memory from the C library and from the kernel, and the NUMA node that it lies on. */
#ifndef SLAT_POSIX_MEMORY_H
#define SLAT_POSIX_MEMORY_H

#include <stddef.h>

#define SLAT_CACHE_LINE 64U

/* Zeroed, aligned to a cache line, and for free(). NULL if there is no memory. */
void *slat_posix_alloc(size_t bytes);

/* As alloc() and free() in host.h. */
void *slat_posix_alloc_handle(void *context, size_t bytes);
void slat_posix_free_handle(void *context, void *memory, size_t bytes);

/* Private and anonymous, with further @flags of mmap(2), and for munmap(2). Or NULL. */
void *slat_map_aligned(size_t bytes, size_t alignment, int flags);

/* Gives the kernel the whole pages in the range. */
void slat_discard_pages(void *memory, size_t bytes);

/* SLAT_NO_NODE if the page is not there. Brings nothing in. */
int slat_page_node(void *page);

/* The one node that the mapping at @page is bound to or prefers, or SLAT_NO_NODE. */
int slat_policy_node(void *page);

/* For pages that are first touched from now on. Does nothing if @node has no memory for us. */
void slat_prefer_node(void *memory, size_t bytes, int node);

#endif
