/* SPDX-License-Identifier: MIT */
/* One vCPU's part of a workload. The vCPU and the host share it. */
#ifndef CLI_BENCH_OVERCOMMIT_JOB_H
#define CLI_BENCH_OVERCOMMIT_JOB_H

#include "bench/latency.h"

enum job_kind {
	JOB_KEY_VALUE,
	JOB_CHASE,
	JOB_SORT,
};

struct job {
	_Alignas(SIZE_4K) enum job_kind kind;
	/* The vCPU's own region. */
	uint64_t gpa;
	uint64_t bytes;
	/* JOB_CHASE goes round only the start of it. */
	uint64_t chased_bytes;
	uint64_t seed;
	uint64_t tick_scale;
	volatile bool stop;

	/* The vCPU's. */
	_Alignas(64) uint64_t operations;
	uint64_t last_ticks;
	/* Words that were not as the job had left them. */
	uint64_t errors;
	struct latency latency;
};

/* The two routines of KVM's guest. Each takes the address of a job. */
void guest_fill(uint64_t gpa);
void guest_work(uint64_t gpa);

#endif
