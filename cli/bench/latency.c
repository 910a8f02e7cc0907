// SPDX-License-Identifier: MIT
#include "latency.h"

#include <math.h>

#include "arguments.h"
#include "results/results.h"

static uint64_t bucket_start(unsigned int bucket)
{
	uint64_t scale = 1;

	for (; bucket >= 100; bucket -= LATENCY_BUCKETS_A_DECADE)
		scale *= 10;
	return bucket * scale;
}

void latency_merge(struct latency *sum, const struct latency *part)
{
	for (unsigned int i = 0; i < LATENCY_BUCKETS; i++)
		sum->counts[i] += part->counts[i];
	if (part->longest_ns > sum->longest_ns)
		sum->longest_ns = part->longest_ns;
}

uint64_t latency_count_from(const struct latency *latency, uint64_t ns)
{
	uint64_t count = 0;

	for (unsigned int i = LATENCY_BUCKETS; i-- && bucket_start(i) >= ns;)
		count += latency->counts[i];
	return count;
}

uint64_t latency_percentile(const struct latency *latency, double percent)
{
	/* In millionths, so that 99.9% of 1000 is 999 and not a little more. */
	uint64_t share = (uint64_t)llround(percent * 1e4);
	uint64_t rank = (latency_count_from(latency, 0) * share + 999999) / 1000000, seen = 0;

	for (unsigned int i = 0; i < LATENCY_BUCKETS - 1; i++) {
		uint64_t last = bucket_start(i + 1) - 1;

		seen += latency->counts[i];
		if (seen >= rank)
			return last < latency->longest_ns ? last : latency->longest_ns;
	}
	return latency->longest_ns;
}

void latency_record_percentiles(const struct latency *latency, json_t *results, json_t *of_case,
				const char *phase)
{
	static const struct {
		const char *name;
		double percent;
	} shown[] = {
		{ "p50", 50 },	     { "p99", 99 },	    { "p99.9", 99.9 },
		{ "p99.99", 99.99 }, { "p99.999", 99.999 }, { "max", 100 },
	};

	for (size_t i = 0; i < COUNT_OF(shown); i++)
		results_add(results, of_case, phase, shown[i].name, UNIT_MICROSECONDS,
			    (double)latency_percentile(latency, shown[i].percent) / 1e3);
}

void latency_record_histogram(const struct latency *latency, json_t *results, json_t *of_case,
			      const char *phase)
{
	for (uint64_t from = 0; latency_count_from(latency, from); from = histogram_next(from)) {
		uint64_t count = latency_count_from(latency, from) -
				 latency_count_from(latency, histogram_next(from));
		json_t *bucket;

		if (!count)
			continue;
		bucket = must_have(json_copy(of_case));
		set_member(bucket, HISTOGRAM_KEY, json_integer((json_int_t)from));
		results_add(results, bucket, phase, HISTOGRAM_METRIC, UNIT_COUNT, (double)count);
		json_decref(bucket);
	}
}
