/* SPDX-License-Identifier: MIT */
/* A thread for each vCPU of a guest. They start every job together. */
#ifndef CLI_BENCH_CREW_H
#define CLI_BENCH_CREW_H

#include <sched.h>
#include <stdbool.h>

struct crew;

typedef void crew_job(void *context, unsigned int vcpu);

/* The threads last for the whole trial, because KVM waits whenever a vCPU changes threads. */
struct crew *crew_start(unsigned int vcpus);
void crew_stop(struct crew *crew);

void crew_begin(struct crew *crew, crew_job *job, void *context);
/* Returns the seconds from the first vCPU's start to the last one's end. */
double crew_wait(struct crew *crew);

static inline double crew_run(struct crew *crew, crew_job *job, void *context)
{
	crew_begin(crew, job, context);
	return crew_wait(crew);
}

/* A CPU for each vCPU, and the rest for the host's own work. All zero if nothing is pinned. */
struct pinning {
	cpu_set_t vcpus;
};

/*
 * Moves the caller, and so every thread that it starts, off the CPUs that it sets aside. False if
 * that would leave it none; nothing is pinned then.
 */
bool pinning_try_reserve(struct pinning *pinning, unsigned int vcpus);

/* A job for a crew. */
void pin_vcpu(void *pinning, unsigned int vcpu);

#endif
