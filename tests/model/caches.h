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

#endif
