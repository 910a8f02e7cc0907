/* SPDX-License-Identifier: MIT */
#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include <stdlib.h>

/* POSIX fixes the generator, so every side, pass and machine draws the same numbers. */
struct random {
	unsigned short state[3];
};

#define RANDOM_START ((struct random){ { 1, 2, 3 } })

/* @limit is at most 2^31. */
static inline unsigned long random_below(struct random *random, unsigned long limit)
{
	return (unsigned long)nrand48(random->state) * limit >> 31;
}

#endif
