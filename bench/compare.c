/* SPDX-License-Identifier: MIT */
#include "compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "fail.h"
#include "rounds.h"

/* A best pass this far ahead of the next best may not be the machine's best either. */
#define UNSTEADY 1.05
/* How much longer than the bare loop a side may take, where that stands in for its floor. */
#define NEAR_BARE 1.2

struct timing {
	double best_ns;
	double second_ns;
	double median_ns;
	uint64_t flushes;
};

static int by_time(const void *one, const void *other)
{
	const struct pass *first = one, *second = other;

	return (first->ns_per_page > second->ns_per_page) -
	       (first->ns_per_page < second->ns_per_page);
}

static struct timing summarise(struct pass *passes, unsigned int count)
{
	qsort(passes, count, sizeof(*passes), by_time);
	return (struct timing){
		.best_ns = passes[0].ns_per_page,
		.second_ns = count > 1 ? passes[1].ns_per_page : NAN,
		.median_ns = passes[count / 2].ns_per_page,
		.flushes = passes[0].flushes,
	};
}

static void print_time(const struct timing *timing)
{
	print_figure(9, timing->best_ns < 0.1 ? 4 : 2,
		     timing->second_ns > timing->best_ns * UNSTEADY ? "?" : " ", timing->best_ns);
}

static double floor_or_none(double floor)
{
	return floor > 0 ? floor : NAN;
}

static json_t *print_ratio(double ratio, double floor, bool is_near_bare)
{
	print_figure(7, 2, "x", ratio);
	print_figure(5, floor < 1 ? 2 : 1, "x", floor);
	return print_verdict(ratio / floor, ratio >= floor || is_near_bare);
}

static json_t *describe_sides(const struct options *options, const struct timing timings[SIDES])
{
	json_t *sides = json_object();

	for (enum side_index side = STOCK; side < SIDES; side++)
		if (options->sides[side])
			results_set(sides, options->sides[side]->name,
				    json_pack("{s:f, s:I}", "median_ns", timings[side].median_ns,
					      "flushes", (json_int_t)timings[side].flushes));
	return sides;
}

static json_t *report_row(const struct options *options, struct samples *samples)
{
	const struct row *row = samples->row;
	json_t *result = json_pack("{s:s}", "name", row->name);
	struct timing timings[SIDES];
	const double floor = floor_or_none(row->library_floor),
		     module_floor = floor_or_none(row->module_floor);
	const double near_bare_ns = NEAR_BARE * samples->bare_ns;
	double ratio, module_ratio;

	for (enum side_index side = STOCK; side < SIDES; side++)
		timings[side] = options->sides[side]
					? summarise(samples->passes[side], samples->count)
					: (struct timing){ NAN, NAN, NAN, 0 };
	ratio = timings[STOCK].best_ns / timings[LIBRARY].best_ns;
	module_ratio = timings[STOCK].best_ns / timings[MODULE].best_ns;

	results_set(result, "slat_ns", json_figure(timings[LIBRARY].best_ns));
	results_set(result, "kvm_ns", json_figure(timings[STOCK].best_ns));
	results_set(result, "ratio", json_figure(ratio));
	results_set(result, "module_ns", json_figure(timings[MODULE].best_ns));
	results_set(result, "module_ratio", json_figure(module_ratio));
	results_set(result, "floor", json_figure(floor));
	results_set(result, "module_floor", json_figure(module_floor));
	results_set(result, "bare_ns", json_figure(samples->bare_ns));

	printf("%-18s", row->name);
	print_time(&timings[STOCK]);
	print_time(&timings[LIBRARY]);
	results_set(
		result, "holds",
		print_ratio(ratio, floor,
			    row->library_is_atomic && timings[LIBRARY].best_ns <= near_bare_ns));
	print_time(&timings[MODULE]);
	results_set(result, "module_holds",
		    print_ratio(module_ratio, module_floor,
				row->module_is_atomic && timings[MODULE].best_ns <= near_bare_ns));
	print_figure(7, 2, "", samples->bare_ns);
	putchar('\n');
	if (row->baseline) {
		printf("  (in place of kvm: %s)\n", row->baseline);
		results_set(result, "baseline", json_string(row->baseline));
	}
	if (row->unlike) {
		printf("  (not like for like: %s)\n", row->unlike);
		results_set(result, "unlike", json_string(row->unlike));
	}

	results_set(result, "passes", json_integer(samples->count));
	results_set(result, "sides", describe_sides(options, timings));
	return result;
}

static void print_heading(const struct options *options)
{
	printf("\nNanoseconds for each 4 KiB page of a %s guest, at best"
	       " (?: no other pass came within %.0f%%)\n",
	       size_text(options->guest_pages).text, (UNSTEADY - 1) * 100);
	printf("A side that is bound by locked instructions also holds within %.1fx of the bare loop\n",
	       NEAR_BARE);
	printf("%-18s %8s  %8s  %7s %5s %6s %8s  %7s %5s %6s %7s\n", "", "kvm", "library", "ratio",
	       "floor", "", "module", "ratio", "floor", "", "bare");
}

json_t *compare_rows(const struct options *options)
{
	json_t *results = json_array();
	size_t known = 0, count = 0;
	struct samples *chosen;

	while (rows[known])
		known++;
	chosen = allocate_or_fail(known, sizeof(*chosen));
	for (size_t i = 0; i < known; i++)
		if (is_chosen(options, rows[i]->name))
			chosen[count++].row = rows[i];

	run_rounds(options, chosen, count);
	if (count)
		print_heading(options);
	for (size_t i = 0; i < count; i++)
		results_append(results, report_row(options, &chosen[i]));
	free(chosen);
	return results;
}
