/* SPDX-License-Identifier: MIT */
/* The JSON document, and what the printed tables share. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <jansson.h>
#include <stdbool.h>

/* Takes over @value, and fails the run if jansson could not make it. */
void results_set(json_t *object, const char *key, json_t *value);
void results_append(json_t *array, json_t *value);

/* A figure that was not measured is NAN, which is null in JSON and a dash in a table. */
json_t *json_figure(double figure);
void print_figure(int width, int decimals, const char *unit, double figure);

void sort_figures(double *figures, size_t count);

/* Prints whether @figure met its target, and returns the same for JSON. */
json_t *print_verdict(double figure, bool holds);
/* The exit status: 0, unless a verdict was a miss. */
int conclude_verdicts(void);

/* Refuses a path that cannot be written, before minutes are spent. Keeps what is there. */
void results_check_path(const char *path);
void results_write(const json_t *results, const char *path);

#endif
