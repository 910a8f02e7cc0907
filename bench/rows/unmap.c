/* SPDX-License-Identifier: MIT */
/* The host invalidates the whole guest. KVM keeps the emptied tables; slat frees them too. */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->unmap(guest->vm);
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .unmapped = true });
	check_reported(guest, every_leaf(guest, LEAF_4K), every_leaf(guest, LEAF_4K));
	check_flushed();
}

const struct row unmap_row = {
	.name = "unmap",
	.library_floor = 10,
	.module_floor = KVM_REPORTS_PAGES ? 3.5 : 10,
	.scales = true,
	.prepare = guest_fault_in_small,
	.run = run,
	.check = check,
};
