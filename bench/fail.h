/* SPDX-License-Identifier: MIT */
#ifndef BENCH_FAIL_H
#define BENCH_FAIL_H

/* Names what is running, for fail(). NULL when nothing is. */
void set_failure_context(const char *row, const char *side);

/* The run went wrong: says why, and exits with 1. */
__attribute__((noreturn, cold, format(printf, 1, 2))) void fail(const char *format, ...);

/* The command line is wrong: says why, and exits with 2. */
__attribute__((noreturn, cold, format(printf, 1, 2))) void refuse(const char *format, ...);

/* Zeroed memory for the benchmark's own use, which no side is charged for. Release with free(). */
void *allocate_or_fail(unsigned long count, unsigned long size);

#endif
