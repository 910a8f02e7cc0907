/* SPDX-License-Identifier: MIT */
/* Logging starts without PML: every small leaf is write-protected. */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->protect(guest->vm);
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .write_protected = true });
	check_reported(guest, NO_PAGES, NO_PAGES);
	check_flushed();
}

const struct row protect_row = {
	.name = "protect",
	.library_floor = 3.5,
	.module_floor = 2,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.scales = true,
	.prepare = guest_fault_in_and_split,
	.run = run,
	.check = check,
};
