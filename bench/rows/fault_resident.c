/* SPDX-License-Identifier: MIT */
/* One vCPU writes to every page, in order, of a guest whose small pages the host has mapped. */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->sweep(guest->vm, guest->pages);
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .may_be_unused = true });
	check_reported(guest, NO_PAGES, NO_PAGES);
}

const struct row fault_resident_row = {
	.name = "fault_resident",
	.module_floor = 10,
	.library = &vm_side,
	.prepare = guest_make_resident,
	.run = run,
	.check = check,
};
