/* SPDX-License-Identifier: MIT */
/* The memory that each side asks its host for, beyond the table pages themselves. */
#include <math.h>
#include <stdio.h>

#include "fail.h"
#include "shim/memory.h"
#include "studies/study.h"

/* Enough to outgrow the tables that a new VM has in its caches. */
#define LEAST_PAGES (256 * PAGES_PER_MIB)

static const double limits[SIDES] = { [STOCK] = NAN, [LIBRARY] = 64, [MODULE] = 184 };

/* Pages that wait in the vCPUs' caches will be tables. Any more than this are bookkeeping. */
#define MAX_CACHED_PAGES (VCPUS * 64L)

static json_t *measure(const struct side *side, uint64_t pages, double limit)
{
	struct guest guest;
	struct memory_use empty, full;
	double per_table, fixed, all_in;
	int64_t tables;
	json_t *holds;

	set_failure_context("bookkeeping", side->name);
	guest = guest_create(side, pages, LEAF_4K, false);
	empty = arena_use();
	guest_fault_in_small(&guest);
	full = arena_use();
	check_tree(&guest, (struct expected_tree){ .size = LEAF_4K });
	tables = side->census(guest.vm).tables;
	if ((int64_t)full.pages - tables > MAX_CACHED_PAGES)
		fail("holds %zu pages for %ld tables", full.pages, tables);
	guest_destroy(&guest);
	set_failure_context(NULL, NULL);

	per_table = (double)(full.object_bytes - empty.object_bytes) /
		    (double)(full.pages - empty.pages);
	fixed = (double)full.object_bytes - per_table * (double)full.pages;
	all_in = (double)full.object_bytes / (double)tables;

	printf("%-16s", side->name);
	print_figure(8, 1, "", per_table);
	print_figure(8, 0, "", limit);
	holds = print_verdict(limit, per_table <= limit);
	print_figure(8, 0, "", fixed);
	print_figure(12, 1, "", all_in);
	putchar('\n');
	return json_pack("{s:f, s:o, s:o, s:f, s:f, s:I}", "bytes_per_table", per_table, "limit",
			 json_figure(limit), "holds", holds, "bytes_per_vm", fixed,
			 "all_bytes_per_table", all_in, "tables", (json_int_t)tables);
}

static json_t *run(const struct options *options)
{
	uint64_t pages = options->guest_pages > LEAST_PAGES ? options->guest_pages : LEAST_PAGES;
	json_t *results = json_object();

	printf("\nBytes of bookkeeping, for a %s guest of small leaves\n%-16s %8s %8s %6s %8s %12s\n",
	       size_text(pages).text, "", "a table", "limit", "", "a VM", "all / tables");
	for (enum side_index side = STOCK; side < SIDES; side++)
		if (options->sides[side])
			results_set(results, options->sides[side]->name,
				    measure(options->sides[side], pages, limits[side]));
	return results;
}

const struct study bookkeeping_study = { "bookkeeping", run };
