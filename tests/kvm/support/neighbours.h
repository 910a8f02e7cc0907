/* SPDX-License-Identifier: MIT */
/* Making slat map pages ahead of the guest, and using them without the host touching them. */
#ifndef SUPPORT_NEIGHBOURS_H
#define SUPPORT_NEIGHBOURS_H

#include "ram.h"

/* A sweep of so many pages from a table's start has the rest mapped, even without A/D bits. */
#define SWEPT_PAGES 192UL
#define UNTOUCHED_PAGES (PAGES_IN_2M - SWEPT_PAGES)

/* In small pages that the host has written, and the guest has not seen. */
struct ram *ram_create_resident(const struct test_case *test, size_t pages);

/* Unlike ram_read(), these leave the host's PTEs alone. They return the faults. */
int64_t guest_reads(struct ram *ram, size_t first, size_t pages);
/* As many reads as the slot has pages, times @passes, each of a page that is picked at random. */
int64_t guest_reads_at_random(struct ram *ram, size_t passes);

/* Reads the first SWEPT_PAGES of each block, and fails unless the whole slot is then mapped. */
void map_ahead_by_reading(struct ram *ram);

/* The slot's own, and those of any other but the system slot. */
int64_t small_leaves_of(const struct ram *ram);

/* Fail unless KVM_RUN does with EFAULT. The write would leave the page's word as it was. */
void expect_read_to_fail(struct ram *ram, size_t page);
void expect_write_to_fail(struct ram *ram, size_t page);

#endif
