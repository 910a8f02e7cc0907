/* SPDX-License-Identifier: MIT */
/* A CPU for each vCPU and the rest for the host's own work, as where latency matters. */
#ifndef CLI_BENCH_PINNING_H
#define CLI_BENCH_PINNING_H

#include <sched.h>
#include <stdbool.h>

/* All zero if nothing is pinned. */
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
