/* SPDX-License-Identifier: MIT */
/* A chart as horizontal bars: a group for each case, and in it a bar for each run. */
#ifndef CLI_REPORT_PLOT_H
#define CLI_REPORT_PLOT_H

#include <stdbool.h>
#include <stdio.h>

#include "comparison.h"

extern const char *const run_colours[MAX_RUNS];

/* Otherwise its bars are linear, and start at zero. */
bool is_logarithmic(const struct chart *chart);

/* Writes an <svg> element. */
void plot_chart(FILE *page, const struct chart *chart, size_t run_count);

#endif
