/* SPDX-License-Identifier: MIT */
/* From slat bench numa's command line to a plan. */
#ifndef CLI_BENCH_NUMA_OPTIONS_H
#define CLI_BENCH_NUMA_OPTIONS_H

#include "bench/passes/plan.h"
#include "topology.h"

extern const struct option numa_options[];

void numa_print_usage(void);
/* Fills in @topology, which the plan points at. */
struct plan numa_parse(struct request *request, struct topology *topology);

#endif
