/* SPDX-License-Identifier: MIT */
/* Results for a terminal: a row for each number of vCPUs, and a column for each other case. */
#ifndef CLI_BENCH_PASSES_TABLE_H
#define CLI_BENCH_PASSES_TABLE_H

#include <jansson.h>

#include "plan.h"

/* @results has the same measurements for each trial, one trial after another, row by row. */
void table_print(const struct plan *plan, const json_t *results);

#endif
