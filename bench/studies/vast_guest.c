/* SPDX-License-Identifier: MIT */
/* A guest as large as the largest hosts, in 1 GiB leaves, is mapped, looked up and torn down. */
#include <stdio.h>

#include "fail.h"
#include "studies/study.h"

#define VAST_PAGES (12 * PAGES_PER_TIB)

static json_t *exercise(const struct side *side)
{
	struct census mapped;
	struct guest guest;

	set_failure_context("vast_guest", side->name);
	guest = guest_create(side, VAST_PAGES, LEAF_1G, true);
	guest_fault_in(&guest, LEAF_1G);
	check_tree(&guest, (struct expected_tree){ .size = LEAF_1G });
	mapped = side->census(guest.vm);
	check_frame_sum(&guest, LEAF_1G, side->lookup(guest.vm, pages_in(LEAF_1G)));

	this_task.effects = (struct effects){ 0 };
	side->teardown(guest.vm);
	rcu_barrier();
	check_tree(&guest, (struct expected_tree){ .unmapped = true });
	check_reported(&guest, every_leaf(&guest, LEAF_1G), every_leaf(&guest, LEAF_1G));
	guest_destroy(&guest);
	set_failure_context(NULL, NULL);

	printf("%-16s mapped, looked up and tore down %ld leaves in %ld tables\n", side->name,
	       mapped.leaves[LEAF_1G], mapped.tables);
	return json_pack("{s:I, s:I}", "leaves", (json_int_t)mapped.leaves[LEAF_1G], "tables",
			 (json_int_t)mapped.tables);
}

static json_t *run(const struct options *options)
{
	json_t *results = json_object();

	printf("\nA %s guest of 1 GiB leaves\n", size_text(VAST_PAGES).text);
	for (enum side_index side = STOCK; side < SIDES; side++)
		if (options->sides[side])
			results_set(results, options->sides[side]->name,
				    exercise(options->sides[side]));
	return results;
}

const struct study vast_guest_study = { "vast_guest", run };
