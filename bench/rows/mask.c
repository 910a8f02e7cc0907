/* SPDX-License-Identifier: MIT */
/* A dirty log is fetched: the pages in its bitmap are cleaned, 64 a call, with one flush. */
#include <string.h>

#include "fail.h"
#include "rows/row.h"

#define SPARSE_PERCENT 5

static uint64_t *prepare_empty_bitmap(struct guest *guest)
{
	guest_fault_in_and_split(guest);
	guest->data = allocate_or_fail(guest->pages / 64, sizeof(uint64_t));
	return guest->data;
}

static void prepare_full(struct guest *guest)
{
	memset(prepare_empty_bitmap(guest), 0xff, guest->pages / 8);
}

static void prepare_sparse(struct guest *guest)
{
	guest_choose_pages(guest, prepare_empty_bitmap(guest), SPARSE_PERCENT);
}

static void run(struct guest *guest)
{
	guest->side->clear_dirty_by_mask(guest->vm, guest->data);
}

static void check(struct guest *guest)
{
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .clean = guest->data });
	check_flushed();
	check_cleaned_are_reported(guest, pages_in_bitmap(guest, guest->data));
}

const struct row mask_full_row = {
	.name = "mask_full",
	.unlike = UNLIKE_IF_KVM_REPORTS,
	.library_floor = 2,
	.module_floor = 4,
	.library_is_atomic = true,
	.scales = true,
	.prepare = prepare_full,
	.run = run,
	.check = check,
};

const struct row mask_sparse_row = {
	.name = "mask_sparse",
	.unlike = UNLIKE_IF_KVM_REPORTS,
	.library_floor = 2.5,
	.module_floor = 3,
	.prepare = prepare_sparse,
	.run = run,
	.check = check,
};
