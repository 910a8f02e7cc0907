/* SPDX-License-Identifier: MIT */
#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include "options.h"
#include "results.h"

/* Times the chosen rows on the chosen sides, prints their table, and returns it as an array. */
json_t *compare_rows(const struct options *options);

#endif
