/* SPDX-License-Identifier: MIT */
/* One vCPU writes to every page of an empty guest, in order. */
#include "rows/row.h"

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K });
	check_reported(guest, NO_PAGES, NO_PAGES);
}

const struct row fault_row = {
	.name = "fault",
	.library_floor = 3,
	.module_floor = 1,
	.scales = true,
	.run = guest_fault_in_small,
	.check = check,
};
