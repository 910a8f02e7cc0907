/* SPDX-License-Identifier: MIT */
/* A study measures anything but a ratio. To add one, write a file here and name it in studies.c. */
#ifndef BENCH_STUDIES_STUDY_H
#define BENCH_STUDIES_STUDY_H

#include "options.h"
#include "results.h"

struct study {
	/* For --rows, and its key in the JSON. */
	const char *name;
	/* Prints a table, and returns the same as JSON. */
	json_t *(*run)(const struct options *options);
};

/* Ends with NULL. */
extern const struct study *const studies[];

#endif
