/* SPDX-License-Identifier: MIT */
/* Translates every page, in order, each in a read-side critical section of its own. */
#include "fail.h"
#include "rows/row.h"

static void prepare(struct guest *guest)
{
	guest_fault_in_and_split(guest);
	guest->data = allocate_or_fail(1, sizeof(uint64_t));
}

static void run(struct guest *guest)
{
	uint64_t *frame_sum = guest->data;

	*frame_sum = guest->side->lookup(guest->vm, 1);
}

static void check(struct guest *guest)
{
	const uint64_t *frame_sum = guest->data;

	check_frame_sum(guest, LEAF_4K, *frame_sum);
	check_faulted_in(guest);
}

const struct row lookup_row = {
	.name = "lookup",
	.library_floor = 4,
	.module_floor = 4,
	.scales = true,
	.prepare = prepare,
	.run = run,
	.check = check,
};
