/* SPDX-License-Identifier: MIT */
/* Logging starts: every 2 MiB leaf is split into 4 KiB leaves. */
#include "rows/row.h"

static void prepare(struct guest *guest)
{
	guest_fault_in(guest, LEAF_2M);
}

static void run(struct guest *guest)
{
	guest->side->split(guest->vm);
}

static void check(struct guest *guest)
{
	/* KVM reports each huge leaf, though the small ones inherit its state. */
	struct tally reported = guest->side->is_stock ? every_leaf(guest, LEAF_2M) : NO_PAGES;

	check_tree(guest, (struct expected_tree){ .size = LEAF_4K });
	check_reported(guest, reported, reported);
}

const struct row split_row = {
	.name = "split",
	.library_floor = 4,
	.module_floor = 4,
	.scales = true,
	.prepare = prepare,
	.run = run,
	.check = check,
};
