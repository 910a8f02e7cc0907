/* SPDX-License-Identifier: MIT */
/*
 * One compare-and-swap of two neighbouring entries, where the CPU has it. A locked instruction is
 * nearly all that changing an entry costs, and the wide one costs less than two.
 */
#ifndef SLAT_SRC_PAIR_H
#define SLAT_SRC_PAIR_H

#include <slat/port.h>

struct slat_pair {
	_Alignas(16) uint64_t low;
	uint64_t high;
};

/* ThreadSanitizer cannot see into assembly. Every x86 CPU with nested paging has cmpxchg16b. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)

#define SLAT_HAS_PAIR_SWAP true

static inline bool slat_pair_swap(uint64_t *aligned, struct slat_pair expected,
				  struct slat_pair pair)
{
	bool swapped;

	__asm__ volatile("lock cmpxchg16b %1"
			 : "=@ccz"(swapped), "+m"(*(struct slat_pair *)aligned), "+a"(expected.low),
			   "+d"(expected.high)
			 : "b"(pair.low), "c"(pair.high)
			 : "memory");
	return swapped;
}

#else

#define SLAT_HAS_PAIR_SWAP false

/* Never called. */
static inline bool slat_pair_swap(uint64_t *aligned, struct slat_pair expected,
				  struct slat_pair pair)
{
	(void)aligned;
	(void)expected;
	(void)pair;
	return false;
}

#endif

#endif
