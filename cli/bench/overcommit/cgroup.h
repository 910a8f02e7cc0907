/* SPDX-License-Identifier: MIT */
/* A memory cgroup of the run's own. No other cgroup is changed. */
#ifndef CLI_BENCH_OVERCOMMIT_CGROUP_H
#define CLI_BENCH_OVERCOMMIT_CGROUP_H

#include <stdint.h>

/*
 * Makes it below @parent, and returns in a child process inside it, so call this before starting
 * any thread. It is removed however that child ends.
 */
void cgroup_enter_own(const char *parent);

/* Returns once the cgroup is within it. */
void cgroup_set_limit(uint64_t bytes);
void cgroup_lift_limit(void);

uint64_t cgroup_bytes_used(void);
/* Small pages that have come back from swap. */
uint64_t cgroup_refaults(void);

#endif
