/* SPDX-License-Identifier: MIT */
/* A trial's guest and a thread for each of its vCPUs, which start every pass together. */
#ifndef CLI_BENCH_PASSES_CREW_H
#define CLI_BENCH_PASSES_CREW_H

#include "backend.h"

struct cost {
	/* From the first vCPU's start to the last one's end. */
	double seconds;
	double faults;
};

struct crew;

/* The threads last for the whole trial, because KVM waits whenever a vCPU changes threads. */
struct crew *crew_start(const struct trial *trial, void *guest);
void crew_stop(struct crew *crew);

/* @pass is vCPU 0's. Each of the others makes it over its own region. */
struct cost crew_run(struct crew *crew, const struct pass *pass);

double seconds_now(void);

#endif
