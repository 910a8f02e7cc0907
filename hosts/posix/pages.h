/* SPDX-License-Identifier: MIT */
/* What backs a host address. */
#ifndef SLAT_POSIX_PAGES_H
#define SLAT_POSIX_PAGES_H

#include <slat/posix.h>

/* Settles how the nodes of pages will be found. */
void slat_pages_probe_nodes(struct slat_posix *posix);

/* As find_page() in host.h. */
enum slat_result slat_pages_find(void *caller, struct slat_hva address, unsigned int flags,
				 struct slat_host_page *page);

#endif
