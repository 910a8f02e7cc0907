/* SPDX-License-Identifier: MIT */
/* What slat bench and slat report know of an experiment. A new one is a line in command.c. */
#ifndef CLI_BENCH_EXPERIMENT_H
#define CLI_BENCH_EXPERIMENT_H

#include <getopt.h>
#include <stdio.h>

struct chart;
struct comparison;
struct request;

/* How a key of the results reads: a phase, a setting, or a case's member as "key=value". */
struct phrase {
	const char *key;
	const char *text;
};

/* Draws the charts of one metric in place of bars: writes an <svg> element. */
struct plotter {
	const char *metric;
	void (*draw)(FILE *page, const struct comparison *comparison, const struct chart *chart);
};

struct experiment {
	const char *name;
	/* For the list in --help. */
	const char *summary;
	/* Heads its tables and its part of a report. */
	const char *title;

	/* Its own options, as for getopt_long(). Those of request.h are added. */
	const char *letters;
	const struct option *options;
	/* The long names of those that take a list, and then NULL. */
	const char *lists[4];
	void (*print_usage)(void);

	/*
	 * Reads its options with request_next_option(), measures into the request's results, and
	 * prints them unless JSON was asked for.
	 */
	void (*run)(struct request *request);

	/* Both are optional, and end with {}. */
	const struct phrase *phrases;
	const struct plotter *plotters;
};

/* Ends with NULL. */
extern const struct experiment *const experiments[];

/* NULL if this release has no such experiment. */
const struct experiment *experiment_find(const char *name);

/* A line for each, which starts with @prefix. */
void experiments_list(const char *prefix);

#endif
