/* SPDX-License-Identifier: MIT */
/* A thread for each vCPU of a guest. They start every job together. */
#ifndef CLI_BENCH_CREW_H
#define CLI_BENCH_CREW_H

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

#endif
