/* SPDX-License-Identifier: MIT */
/* Every combination of a plan's lists, each as a trial. */
#ifndef CLI_BENCH_PASSES_SWEEP_H
#define CLI_BENCH_PASSES_SWEEP_H

#include "plan.h"

/* In the order of the table: row by row, and from left to right. */
void sweep_run(const struct plan *plan);

#endif
