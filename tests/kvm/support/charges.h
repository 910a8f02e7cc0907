/* SPDX-License-Identifier: MIT */
/* The kernel's memory that a cgroup pays for. */
#ifndef SUPPORT_CHARGES_H
#define SUPPORT_CHARGES_H

#include <stdint.h>

/* Moves the caller into a new cgroup, which the functions below then describe. */
void charges_begin(void);

/*
 * Its whole pages of kernel memory, but for the host's own page tables. KVM's tables are among
 * them, linked or not. Exact, and independent of what KVM counts: it reads every page's owner.
 */
int64_t charged_pages(void);

/* Its sec_pagetables, in pages. The kernel can take two seconds to bring this up to date. */
int64_t charged_tables(void);

/* From now on the cgroup may grow by @headroom bytes, and cannot swap. 0 sets no limit. */
void charges_watch_growth(uint64_t headroom);
/* The most that it has grown since, in bytes. Each CPU charges up to 256 KiB ahead of need. */
int64_t charged_peak_growth(void);

/* Runs all of Linux's shrinkers until they find no more. */
void run_shrinkers(void);

#endif
