/* SPDX-License-Identifier: MIT */
/* Saving the page without losing what was there before. */
#ifndef CLI_REPORT_OUTPUT_H
#define CLI_REPORT_OUTPUT_H

#include <stddef.h>

/*
 * Refuses a @path that holds a run or is named for another format, and a page among the @inputs,
 * which end with NULL.
 */
void output_check(const char *path, char **inputs);

/* A file is replaced whole, or not at all. "-" is standard output. */
void output_save(const char *path, const char *text, size_t length);

#endif
