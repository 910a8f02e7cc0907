/* SPDX-License-Identifier: MIT */
/* A guest on the block host. Its host pages are huge, and never touched, so they need not exist. */
#ifndef TESTS_HOSTS_BLOCK_GUEST_H
#define TESTS_HOSTS_BLOCK_GUEST_H

#include "hosts.h"

/* Where the block pretends to be, and how far a guest's pages are from their host addresses. */
#define BLOCK_HPA SLAT_HPA(BIT(40))
#define RAM_HPA BIT(42)

struct block_guest {
	struct slat_block *block;
	void *memory;
};

struct slat_block_config planned_config(const struct slat_range *slots, size_t count, size_t cpus);

/* On a block of garbage, of exactly the measured size, so that ASan sees a step past its end. */
struct block_guest start_block_guest(const struct slat_block_config *config);
void stop_block_guest(struct block_guest guest);

struct slat_block_stats block_stats(struct slat_block *block);

#endif
