/* SPDX-License-Identifier: MIT */
/* Whether a JSON document is in the format of results. */
#ifndef CLI_RESULTS_CHECK_H
#define CLI_RESULTS_CHECK_H

#include "results.h"

#define REMEDY "save the output of 'slat bench ... --json' again"

/* Refuses it otherwise, under the name of its @path. */
void results_check(const char *path, const json_t *results);

#endif
