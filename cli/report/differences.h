/* SPDX-License-Identifier: MIT */
/* What makes runs unfit to compare. They are meant to differ in their module, and nothing else. */
#ifndef CLI_REPORT_DIFFERENCES_H
#define CLI_REPORT_DIFFERENCES_H

#include <stdbool.h>

#include "comparison.h"

/* The objects of a result that describe its conditions. Ends with NULL. */
extern const char *const condition_groups[];

/* An object with every key that any run has in @group. The caller releases it. */
json_t *condition_keys(const struct comparison *comparison, const char *group);

/* NULL if the run does not record it. */
const json_t *condition_of(const struct run *run, const char *group, const char *key);

bool condition_spoils(const struct comparison *comparison, const char *group, const char *key);

/* Such as "cpu, backing", or empty if the runs are comparable. The caller frees it. */
char *list_differences(const struct comparison *comparison);

#endif
