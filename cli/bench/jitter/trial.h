/* SPDX-License-Identifier: MIT */
/* One guest, one kind of recovery, and all of the plan's passes. */
#ifndef CLI_BENCH_JITTER_TRIAL_H
#define CLI_BENCH_JITTER_TRIAL_H

#include "bench/pinning.h"
#include "jitter.h"

struct jitter_outcome {
	struct latency latency;
	uint64_t faults;
	/* The fewest that any pass recovered. */
	uint64_t tables;
	/* Passes that had ended while every vCPU was still timing. */
	unsigned int passes_covered;
	double recovery_seconds;
	double timed_seconds;
};

void jitter_trial(const struct jitter_plan *plan, struct pinning *pinning, enum recovery recovery,
		  struct jitter_outcome *outcome);

#endif
