/* SPDX-License-Identifier: MIT */
/*
 * How much of Linux's reclaim goes into asking KVM about pages. Linux keeps no such figure, so this
 * samples the kernel stacks of the run's own threads. Where that is not allowed, it says so once,
 * and takes no samples.
 */
#ifndef CLI_BENCH_OVERCOMMIT_PROFILE_H
#define CLI_BENCH_OVERCOMMIT_PROFILE_H

#include <stdint.h>

struct profile;

struct profile_samples {
	uint64_t reclaiming;
	/* Of those, in a notifier that tests or clears accessed bits. */
	uint64_t aging;
};

struct profile *profile_create(unsigned int threads);
void profile_destroy(struct profile *profile);

/* Samples the caller from now on, as thread number @thread. */
void profile_this_thread(struct profile *profile, unsigned int thread);

/* All so far. The kernel drops what is not read within about a tenth of a second. */
struct profile_samples profile_read(struct profile *profile);

#endif
