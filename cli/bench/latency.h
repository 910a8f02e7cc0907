/* SPDX-License-Identifier: MIT */
/*
 * A histogram of nanoseconds, to two decimal digits. So a count from a round limit on, such as
 * 100 us, is exact, and a percentile is too high by at most a tenth. Each thread keeps its own.
 */
#ifndef CLI_BENCH_LATENCY_H
#define CLI_BENCH_LATENCY_H

#include <jansson.h>

#include "harness/guest.h"

#define LATENCY_BUCKETS_A_DECADE 90U
/* From 0 to 99 ns one by one, and then nine decades: to 100 s. */
#define LATENCY_BUCKETS (100 + 9 * LATENCY_BUCKETS_A_DECADE)

/* All zero when empty. */
struct latency {
	uint64_t longest_ns;
	uint64_t counts[LATENCY_BUCKETS];
};

GUEST_INLINE unsigned int latency_bucket(uint64_t ns)
{
	uint64_t bucket = 0;

	for (; ns >= 100; ns /= 10)
		bucket += LATENCY_BUCKETS_A_DECADE;
	bucket += ns;
	return bucket < LATENCY_BUCKETS ? (unsigned int)bucket : LATENCY_BUCKETS - 1;
}

GUEST_INLINE void latency_add(struct latency *latency, uint64_t ns)
{
	latency->counts[latency_bucket(ns)]++;
	if (ns > latency->longest_ns)
		latency->longest_ns = ns;
}

void latency_merge(struct latency *sum, const struct latency *part);

/* How many took @ns or longer. */
uint64_t latency_count_from(const struct latency *latency, uint64_t ns);

/* No more than 100 - @percent of them took longer. */
uint64_t latency_percentile(const struct latency *latency, double percent);

/* Adds p50, p99, p99.9, p99.99, p99.999 and max to @results, in microseconds. */
void latency_record_percentiles(const struct latency *latency, json_t *results, json_t *of_case,
				const char *phase);

/* Adds the buckets of 1, 2, 5, 10... that are not empty. Tables and reports know them. */
void latency_record_histogram(const struct latency *latency, json_t *results, json_t *of_case,
			      const char *phase);

#endif
