/* SPDX-License-Identifier: MIT */
/* Data and instruction caches that the guest can bypass: which host pages have been maintained. */
#ifndef TESTS_CACHES_H
#define TESTS_CACHES_H

#include "hardware/arch.h"

/* From now on no page is maintained, as when the host has written to all of them. */
void caches_reset(void);

/* The host's maintain_caches(). */
void maintain_caches(void *caller, struct slat_hpa start, uint64_t bytes, unsigned int work);

/* Hardware may use @leaf from now on. */
void expect_maintained(struct decoded leaf, unsigned int level);

/* The guest has accessed a cacheable page, which it can do with its own caches off. */
void note_guest_use(uint64_t gpa, uint64_t hpa);
/* The host may now evict any page that is not mapped, so it must not hold stale lines of one. */
void expect_unmapped_pages_clean(void);

#endif
