/* SPDX-License-Identifier: MIT */
/* The root is retired, and everything under it is reported and freed. */
#include "fail.h"
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->teardown(guest->vm);
}

static void check(struct guest *guest)
{
	int64_t tables = guest->side->census(guest->vm).tables;

	check_tree(guest, (struct expected_tree){ .unmapped = true });
	check_reported(guest, every_leaf(guest, LEAF_4K), every_leaf(guest, LEAF_4K));
	if (tables != 1)
		fail("left %ld tables, not just the root", tables);
}

const struct row teardown_row = {
	.name = "teardown",
	.library_floor = 10,
	.module_floor = KVM_REPORTS_PAGES ? 2 : 10,
	.scales = true,
	.prepare = guest_fault_in_small,
	.run = run,
	.check = check,
};
