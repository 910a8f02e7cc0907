/* SPDX-License-Identifier: MIT */
/* The experiments, for any back end. */
#ifndef CLI_BENCH_PASSES_WORKLOADS_H
#define CLI_BENCH_PASSES_WORKLOADS_H

#include "backend.h"

/* Runs the plan's experiment on a new guest, and adds its measurements to @results. */
void trial_run(const struct trial *trial, json_t *results);

#endif
