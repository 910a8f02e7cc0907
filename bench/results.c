/* SPDX-License-Identifier: MIT */
#include "results.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"

/* fail() exits with 1, and refuse() with 2. */
#define STATUS_MISSED 3

static unsigned int missed;

void results_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		fail("cannot add '%s' to the results", key);
}

void results_append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		fail("cannot add a row to the results");
}

json_t *json_figure(double figure)
{
	return isfinite(figure) ? json_real(figure) : json_null();
}

void print_figure(int width, int decimals, const char *unit, double figure)
{
	if (isfinite(figure))
		printf(" %*.*f%s", width - (int)strlen(unit), decimals, figure, unit);
	else
		printf(" %*s", width, "-");
}

static int compare_figures(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

void sort_figures(double *figures, size_t count)
{
	qsort(figures, count, sizeof(*figures), compare_figures);
}

json_t *print_verdict(double figure, bool holds)
{
	if (!isfinite(figure)) {
		printf(" %-6s", "");
		return json_null();
	}
	missed += !holds;
	printf(" %-6s", holds ? "holds" : "MISSED");
	return json_boolean(holds);
}

int conclude_verdicts(void)
{
	if (!missed)
		return 0;
	fprintf(stderr, "bench: floors or limits missed: %u\n", missed);
	return STATUS_MISSED;
}

static bool matches(const char *path, const char *pattern)
{
	return !fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD);
}

void results_check_path(const char *path)
{
	bool existed = !access(path, F_OK);
	FILE *file;

	if (matches(path, "*.[a-z][a-z]?([a-z])?([a-z])") &&
	    !matches(path, "*.@(json|tmp|new|out)"))
		refuse("--json: '%s' is named for another format; end the name in .json", path);
	file = fopen(path, "a");
	if (!file)
		refuse("--json: cannot write '%s': %s", path, strerror(errno));
	fclose(file);
	if (!existed)
		unlink(path);
}

void results_write(const json_t *results, const char *path)
{
	FILE *file = fopen(path, "w");

	if (!file || json_dumpf(results, file, JSON_INDENT(2) | JSON_REAL_PRECISION(5)) ||
	    fputc('\n', file) == EOF || fclose(file))
		fail("cannot write '%s': %s", path, strerror(errno));
}
