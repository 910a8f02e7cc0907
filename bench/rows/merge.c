/* SPDX-License-Identifier: MIT */
/*
 * Logging ends on a host with 2 MiB pages. The huge leaves come back. Where KVM only unmaps, the
 * faults that it then needs are not counted against it.
 */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->merge(guest->vm);
}

static void check(struct guest *guest)
{
	bool unmaps = guest->side->is_stock && !KVM_MERGES_IN_PLACE;
	/* A merged leaf is accessed and dirty itself, so no state leaves slat's tree. */
	struct tally reported = unmaps ? every_leaf(guest, LEAF_4K) : NO_PAGES;

	check_tree(guest, (struct expected_tree){ .size = LEAF_2M, .unmapped = unmaps });
	check_reported(guest, reported, reported);
	check_flushed();
}

const struct row merge_row = {
	.name = "merge",
	.unlike = KVM_MERGES_IN_PLACE
			  ? NULL
			  : "slat merges and reports nothing; KVM unmaps, and reports every page",
	.library_floor = 8,
	.module_floor = KVM_MERGES_IN_PLACE ? 8 : 2,
	.scales = true,
	.prepare = guest_fault_in_and_split,
	.run = run,
	.check = check,
};
