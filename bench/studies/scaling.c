/* SPDX-License-Identifier: MIT */
/* How the library's time for each page grows when the guest is ten times as large. */
#include <math.h>
#include <stdio.h>

#include "pass.h"
#include "studies/study.h"

#define FACTOR 10
#define MAX_GROWTH 1.5
#define PASSES 3

static json_t *scale_row(const struct options *options, const struct row *row)
{
	const struct side *library = options->sides[LIBRARY];
	unsigned int passes = options->passes ? options->passes : PASSES;
	double small_ns = INFINITY, large_ns = INFINITY, growth;
	uint64_t pages = options->guest_pages;
	json_t *holds;

	rehearse(row, library);
	while (passes--) {
		small_ns = fmin(small_ns, time_pass(row, library, pages).ns_per_page);
		large_ns = fmin(large_ns, time_pass(row, library, pages * FACTOR).ns_per_page);
	}
	growth = large_ns / small_ns;

	printf("%-16s", row->name);
	print_figure(8, 2, "", small_ns);
	print_figure(9, 2, "", large_ns);
	print_figure(8, 2, "x", growth);
	print_figure(5, 1, "x", MAX_GROWTH);
	holds = print_verdict(growth, growth < MAX_GROWTH);
	putchar('\n');
	return json_pack("{s:s, s:f, s:f, s:o, s:o}", "name", row->name, "small_ns", small_ns,
			 "large_ns", large_ns, "growth", json_figure(growth), "holds", holds);
}

/* Rows that are chosen along with this study narrow it down to themselves. */
static bool is_narrowed(const struct options *options)
{
	for (const struct row *const *row = rows; *row; row++)
		if ((*row)->scales && is_chosen(options, (*row)->name))
			return true;
	return false;
}

static json_t *run(const struct options *options)
{
	uint64_t pages = options->guest_pages;
	bool narrowed = is_narrowed(options);
	json_t *results;

	if (!options->sides[LIBRARY]) {
		puts("\nScaling is measured on the library, which --sides left out");
		return json_null();
	}

	printf("\nThe library's nanoseconds for each page, as the guest grows\n"
	       "%-16s %8s %9s %8s %5s\n",
	       "", size_text(pages).text, size_text(pages * FACTOR).text, "growth", "limit");
	results = json_array();
	for (const struct row *const *row = rows; *row; row++)
		if ((*row)->scales && (!narrowed || is_chosen(options, (*row)->name)))
			results_append(results, scale_row(options, *row));
	return json_pack("{s:I, s:I, s:f, s:o}", "small_pages", (json_int_t)pages, "large_pages",
			 (json_int_t)pages * FACTOR, "limit", MAX_GROWTH, "rows", results);
}

const struct study scaling_study = { "scaling", run };
