/* SPDX-License-Identifier: MIT */
/* Asking the kernel where pages are, and telling it where they should be. */
#ifndef SLAT_POSIX_MEMPOLICY_H
#define SLAT_POSIX_MEMPOLICY_H

#include <stddef.h>

/* SLAT_NO_NODE if the page is not there. Brings nothing in. */
int slat_page_node(void *page);

/* The one node that the mapping at @page is bound to or prefers, or SLAT_NO_NODE. */
int slat_policy_node(void *page);

/* For pages that are first touched from now on. Does nothing if @node has no memory for us. */
void slat_prefer_node(void *memory, size_t bytes, int node);

#endif
