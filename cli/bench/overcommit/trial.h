/* SPDX-License-Identifier: MIT */
/* One workload on new guests, and its measurements. */
#ifndef CLI_BENCH_OVERCOMMIT_TRIAL_H
#define CLI_BENCH_OVERCOMMIT_TRIAL_H

#include "overcommit.h"
#include "results/words.h"

void overcommit_run_trial(struct overcommit_trial *trial, bool with_heat_map);

/* The phase that holds a @part of a workload's results, such as "latency". */
struct words overcommit_phase(enum job_kind workload, const char *part);

#endif
