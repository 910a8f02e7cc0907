/* SPDX-License-Identifier: MIT */
/* A latency histogram in the results: a measurement for each bucket, whose case has its start. */
#ifndef CLI_RESULTS_HISTOGRAM_H
#define CLI_RESULTS_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_METRIC "histogram"
#define HISTOGRAM_KEY "from_ns"

/* Where the bucket after the one that holds @ns starts: at 10, 20, 50, 100... */
static inline uint64_t histogram_next(uint64_t ns)
{
	uint64_t decade = 10;

	while (ns >= 5 * decade)
		decade *= 10;
	if (ns < decade)
		return decade;
	return ns < 2 * decade ? 2 * decade : 5 * decade;
}

#endif
