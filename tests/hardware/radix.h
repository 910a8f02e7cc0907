/* SPDX-License-Identifier: MIT */
/* POWER9's partition-scoped radix tree. */
#ifndef TESTS_RADIX_H
#define TESTS_RADIX_H

#include "arch.h"

/* Where bit @n of a big-endian doubleword is, counted as the manual does: 0 is the highest. */
#define RADIX_BIT(n)                                                                               \
	BIT(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 63 - (n) : (n) / 8 * 8 + 7 - (n) % 8)
#define RADIX_R RADIX_BIT(55)
#define RADIX_C RADIX_BIT(56)

struct decoded decode_radix(uint64_t entry, unsigned int level);

#endif
