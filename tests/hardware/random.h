/* SPDX-License-Identifier: MIT */
/* Seeded random numbers, and the settings that tests take from the environment. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include "check.h"

/* SplitMix64. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
	return (mixed ^ (mixed >> 31)) % limit;
}

static inline uint64_t setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);
	uint64_t value;
	char *end;

	if (!text)
		return fallback;
	value = strtoull(text, &end, 0);
	require(end != text && !*end, "%s is not a number: %s", name, text);
	return value;
}

#endif
