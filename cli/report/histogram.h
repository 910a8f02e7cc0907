/* SPDX-License-Identifier: MIT */
/* A latency histogram on logarithmic axes: a panel for each case, and in it bars for each run. */
#ifndef CLI_REPORT_HISTOGRAM_H
#define CLI_REPORT_HISTOGRAM_H

#include <stdbool.h>
#include <stdio.h>

#include "comparison.h"

/* Whether every case is a bucket, as results/histogram.h has them. */
bool is_histogram(const struct chart *chart);

/* Writes an <svg> element. */
void plot_histogram(FILE *page, const struct comparison *comparison, const struct chart *chart);

#endif
