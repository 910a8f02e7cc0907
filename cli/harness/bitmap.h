/* SPDX-License-Identifier: MIT */
/* One bit for each page, laid out as KVM's dirty log is. */
#ifndef HARNESS_BITMAP_H
#define HARNESS_BITMAP_H

#include <stdbool.h>
#include <stdint.h>

#include "fail.h"

static inline size_t bitmap_bytes(size_t bits)
{
	return (bits + 63) / 64 * sizeof(uint64_t);
}

/* All clear. The caller frees it. */
static inline uint64_t *bitmap_create(size_t bits)
{
	return must_calloc(1, bitmap_bytes(bits));
}

static inline void bitmap_set(uint64_t *bitmap, size_t bit)
{
	bitmap[bit / 64] |= 1UL << (bit % 64);
}

static inline void bitmap_clear(uint64_t *bitmap, size_t bit)
{
	bitmap[bit / 64] &= ~(1UL << (bit % 64));
}

static inline bool bitmap_test(const uint64_t *bitmap, size_t bit)
{
	return (bitmap[bit / 64] >> (bit % 64)) & 1;
}

#endif
