/* SPDX-License-Identifier: MIT */
/* Logging starts with PML: every small leaf is cleaned, and its page reported dirty. */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->clear_dirty(guest->vm);
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .all_clean = true });
	check_flushed();
	check_cleaned_are_reported(guest, every_leaf(guest, LEAF_4K));
}

const struct row clear_dirty_row = {
	.name = "clear_dirty",
	.library_floor = 3.5,
	.module_floor = 2,
	.scales = true,
	.prepare = guest_fault_in_and_split,
	.run = run,
	.check = check,
};
