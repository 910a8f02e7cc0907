/* SPDX-License-Identifier: MIT */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "rows/row.h"

#define MAX_PASSES 1000

enum side_index {
	STOCK,
	LIBRARY,
	MODULE,
	SIDES
};

struct options {
	/* NULL for a side that is left out. */
	const struct side *sides[SIDES];
	/* Names with commas between them, or NULL for everything. */
	const char *rows;
	/* 0 leaves it to each row. */
	unsigned int passes;
	uint64_t guest_pages;
	const char *json_path;
};

/* Exits on --help, and on a mistake. */
struct options parse_options(int argc, char **argv);

/* Whether the row or study of this name is to run. */
bool is_chosen(const struct options *options, const char *name);

#endif
