/* SPDX-License-Identifier: MIT */
/* What backs a host address. */
#ifndef SLAT_POSIX_PAGES_H
#define SLAT_POSIX_PAGES_H

#include <slat/posix.h>

/* As find_page() in host.h. */
enum slat_result slat_pages_find(void *caller, struct slat_hva address, unsigned int flags,
				 struct slat_host_page *page);

#endif
