/* SPDX-License-Identifier: MIT */
/* What mapping ahead adds to the module's fault, for a guest that touches one page in each table.
 */
#include <math.h>
#include <stdio.h>

#include "fail.h"
#include "pass.h"
#include "studies/study.h"

#define MAX_ADDED_NS 1000.0
#define PASSES 7U

static void touch_each_table(struct guest *guest)
{
	for (uint64_t page = 0; page < guest->pages; page += pages_in(LEAF_2M)) {
		guest->side->fault(guest->vm, 0, page, 1, LEAF_4K);
		serialise();
	}
}

static bool mapped_ahead(const struct guest *guest)
{
	return (uint64_t)guest->side->census(guest->vm).leaves[LEAF_4K] >
	       guest->pages / pages_in(LEAF_2M);
}

static void check_alone(struct guest *guest)
{
	if (mapped_ahead(guest))
		fail("mapped pages that the host does not have");
}

static void check_with_neighbours(struct guest *guest)
{
	if (!mapped_ahead(guest))
		fail("mapped no page ahead");
}

static const struct row alone = { "first_touch", .run = touch_each_table, .check = check_alone };
static const struct row with_neighbours = { "first_touch", .prepare = guest_make_resident,
					    .run = touch_each_table,
					    .check = check_with_neighbours };

static double time_fault(const struct row *row, const struct options *options)
{
	return time_pass(row, options->sides[MODULE], options->guest_pages).ns_per_page *
	       (double)pages_in(LEAF_2M);
}

static json_t *run(const struct options *options)
{
	double alone_ns = INFINITY, ahead_ns = INFINITY;
	json_t *holds;

	if (!options->sides[MODULE]) {
		puts("\nA first touch is measured on the module, which --sides left out");
		return json_null();
	}
	for (unsigned int passes = options->passes ? options->passes : PASSES; passes--;) {
		alone_ns = fmin(alone_ns, time_fault(&alone, options));
		ahead_ns = fmin(ahead_ns, time_fault(&with_neighbours, options));
	}
	printf("\nA table's first fault in the module: %.0f ns alone, %.0f ns with its neighbours",
	       alone_ns, ahead_ns);
	holds = print_verdict(ahead_ns, ahead_ns - alone_ns < MAX_ADDED_NS);
	putchar('\n');
	return json_pack("{s:f, s:f, s:f, s:o}", "alone_ns", alone_ns, "with_neighbours_ns",
			 ahead_ns, "limit", MAX_ADDED_NS, "holds", holds);
}

const struct study first_touch_study = { "first_touch", run };
