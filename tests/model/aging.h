/* SPDX-License-Identifier: MIT */
/* Aging, held against what hardware's view of the tree says that it must find and do. */
#ifndef TESTS_AGING_H
#define TESTS_AGING_H

#include "ops.h"

/* Four of the largest tables. */
#define MAX_AGED_PAGES 32768U
#define MAX_AGED_WORDS (MAX_AGED_PAGES / 64)

static inline bool has_bit(const uint64_t *bitmap, uint64_t bit)
{
	return bitmap[bit / 64] & BIT(bit % 64);
}

static inline void set_bit(uint64_t *bitmap, uint64_t bit)
{
	bitmap[bit / 64] |= BIT(bit % 64);
}

/* slat_age() or slat_vm_age(). */
void age_with(struct slat_range range, unsigned int flags, struct slat_aging *aging);

/* Whether an entry on the way to @gpa says that hardware has not walked through it. */
bool is_below_idle_table(uint64_t gpa);

/*
 * Ages up to MAX_AGED_PAGES, while nothing else runs. Checks the answer, the words on either side
 * of its bitmap, and every leaf in and around the range. @only may be NULL.
 */
void expect_exact_aging(struct slat_range range, unsigned int flags, const uint64_t *only,
			bool wants_bitmap);

#endif
