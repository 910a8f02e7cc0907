/* SPDX-License-Identifier: MIT */
/* The order in which a restored vCPU visits its pages, for KVM's guest and software vCPUs alike. */
#ifndef CLI_BENCH_RESTORE_VISIT_H
#define CLI_BENCH_RESTORE_VISIT_H

#include "harness/guest.h"

enum order {
	ORDER_SEQUENTIAL,
	ORDER_RANDOM,
};

/* What the snapshot has at the start of each page, as a seed of pattern_word(). */
#define SNAPSHOT_SEED 0

/*
 * The page that comes at @step, so that each of @pages comes once. Every operation permutes the
 * numbers below a power of two, and repeating them until the result fits permutes the pages.
 */
GUEST_INLINE uint64_t page_at_step(uint64_t step, uint64_t pages, enum order order)
{
	const unsigned int bits = 64 - (unsigned int)__builtin_clzll(pages);
	const uint64_t mask = ((uint64_t)1 << bits) - 1;

	if (order == ORDER_SEQUENTIAL)
		return step;
	do {
		for (unsigned int round = 0; round < 3; round++) {
			step = (step * 0x9e3779b97f4a7c15 + 1) & mask;
			step ^= step >> (bits / 2 + 1);
		}
	} while (step >= pages);
	return step;
}

/* Runs inside KVM's guest. Returns how many pages differed from the snapshot, before any write. */
uint64_t guest_visit(uint64_t gpa, uint64_t pages, uint64_t order, uint64_t writes);

#endif
