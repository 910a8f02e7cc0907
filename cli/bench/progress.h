/* SPDX-License-Identifier: MIT */
/* Shows a terminal how far a run is. */
#ifndef CLI_BENCH_PROGRESS_H
#define CLI_BENCH_PROGRESS_H

#include <stddef.h>

/* Before each trial, and after the last: @done == @trials takes the line away. */
void show_progress(size_t done, size_t trials);

#endif
