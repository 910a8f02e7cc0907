/* SPDX-License-Identifier: MIT */
/* A heat map of memory: one measurement for each cell, with its row and column in the case. */
#ifndef CLI_BENCH_OVERCOMMIT_HEAT_MAP_H
#define CLI_BENCH_OVERCOMMIT_HEAT_MAP_H

#include "bench/experiment.h"

/* Equal parts of a trial's time, and of its guests' memory. Saved results rely on these. */
#define HEAT_ROWS 12U
#define HEAT_ROW_KEY "moment"
#define HEAT_COLUMNS 32U
#define HEAT_COLUMN_KEY "part"

/* The mean age of a cell's pages, where one that is in swap counts as HEAT_SWAPPED_AGE. */
#define HEAT_AGE_METRIC "age"
#define HEAT_SWAPPED_AGE 16U
/* Where ages are unknown: the percentage of them that are in swap. */
#define HEAT_SWAP_METRIC "in swap"

/* A panel for each run and trial. */
void plot_heat_map(FILE *page, const struct comparison *comparison, const struct chart *chart);

#endif
