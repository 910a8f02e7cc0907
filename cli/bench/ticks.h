/* SPDX-License-Identifier: MIT */
/* The TSC: a clock that a guest can read too. */
#ifndef CLI_BENCH_TICKS_H
#define CLI_BENCH_TICKS_H

#include "harness/guest.h"

#define TICK_SCALE_SHIFT 16

/* The nanoseconds of a tick, shifted up by TICK_SCALE_SHIFT. */
uint64_t measure_tick_scale(void);

/* Once all that came before has finished. */
GUEST_INLINE uint64_t read_ticks(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high)::"memory");
	return (uint64_t)high << 32 | low;
}

/* A thread that has moved may find the other CPU's counter behind. */
GUEST_INLINE uint64_t nanoseconds_between(uint64_t before, uint64_t after, uint64_t tick_scale)
{
	return after > before ? (after - before) * tick_scale >> TICK_SCALE_SHIFT : 0;
}

#endif
