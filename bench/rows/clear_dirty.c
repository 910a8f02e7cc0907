/* SPDX-License-Identifier: MIT */
/* Logging starts with PML: every small leaf is cleaned, and its page reported dirty. */
#include "rows/row.h"

static void run(struct guest *guest)
{
	guest->side->clear_dirty(guest->vm);
}

/*
 * A huge leaf that stayed writable could become dirty again before KVM's second pass protects it,
 * and a fetch could then split it into pages that PML never logs.
 */
static void check_huge_leaves_are_protected(struct guest *guest)
{
	guest->side->unmap(guest->vm);
	guest->side->merge(guest->vm);
	guest_fault_in(guest, LEAF_2M);
	run(guest);
	rcu_barrier();
	check_tree(guest, (struct expected_tree){
				  .size = LEAF_2M, .write_protected = true, .all_clean = true });
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .all_clean = true });
	check_flushed();
	check_cleaned_are_reported(guest, every_leaf(guest, LEAF_4K));
	if (guest->side == &module_side && guest->rehearsal)
		check_huge_leaves_are_protected(guest);
}

const struct row clear_dirty_row = {
	.name = "clear_dirty",
	.unlike = UNLIKE_IF_KVM_REPORTS,
	.library_floor = 3.5,
	.module_floor = 2,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.scales = true,
	.prepare = guest_fault_in_and_split,
	.run = run,
	.check = check,
};
