/* SPDX-License-Identifier: MIT */
/*
 * The host asks which pages the guest has touched, and makes them old. The leaves are clean: Linux
 * 6.12 then ages each by an atomic operation, as it must without the lock.
 */
#include <string.h>

#include "fail.h"
#include "hardware.h"
#include "rows/row.h"

#define SPARSE_PERCENT 10

struct ages {
	bool any_young;
	uint64_t *touched;
	uint64_t found[];
};

/* An earlier pass has left everything old, and the guest has run since. */
static void prepare(struct guest *guest, unsigned int young_percent)
{
	const uint64_t words = guest->pages / 64;
	struct ages *ages = allocate_or_fail(1, sizeof(*ages) + 2 * words * sizeof(uint64_t));

	guest->data = ages;
	ages->touched = &ages->found[words];
	/* Written now, so that no side takes the page faults. */
	explicit_bzero(ages->found, words * sizeof(uint64_t));
	guest_choose_pages(guest, ages->touched, young_percent);

	guest_fault_in_and_split(guest);
	guest->side->clear_dirty(guest->vm);
	guest->side->age(guest->vm, true);
	read_pages(guest, ages->touched);
}

static void prepare_all(struct guest *guest)
{
	prepare(guest, 100);
}

static void prepare_some(struct guest *guest)
{
	prepare(guest, SPARSE_PERCENT);
}

static void prepare_none(struct guest *guest)
{
	prepare(guest, 0);
}

static void run_by_page(struct guest *guest)
{
	guest->side->age_by_page(guest->vm, ((struct ages *)guest->data)->found);
}

static void run_by_batch(struct guest *guest)
{
	guest->side->age_by_batch(guest->vm, ((struct ages *)guest->data)->found);
}

static void run_range(struct guest *guest)
{
	((struct ages *)guest->data)->any_young = guest->side->age(guest->vm, false);
}

static void run_skipping(struct guest *guest)
{
	((struct ages *)guest->data)->any_young = guest->side->age(guest->vm, true);
}

static void check_all_are_old(struct guest *guest)
{
	check_tree(guest,
		   (struct expected_tree){ .size = LEAF_4K, .all_old = true, .all_clean = true });
	check_reported(guest, NO_PAGES, NO_PAGES);
}

static void check_bitmap(struct guest *guest)
{
	const struct ages *ages = guest->data;

	if (memcmp(ages->found, ages->touched, guest->pages / 8) != 0)
		fail("found other pages young than the guest touched");
	check_all_are_old(guest);
}

static void check_answer(struct guest *guest)
{
	const struct ages *ages = guest->data;

	if (ages->any_young != (pages_in_bitmap(guest, ages->touched).pages != 0))
		fail("took the guest for %s", ages->any_young ? "young" : "old");
	check_all_are_old(guest);
}

const struct row age_page_row = {
	.name = "age_page",
	.library_floor = 3,
	.module_floor = 3,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.prepare = prepare_all,
	.run = run_by_page,
	.check = check_bitmap,
};

const struct row age_range_dense_row = {
	.name = "age_range_dense",
	.library_floor = 1.5,
	.module_floor = 1,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.prepare = prepare_all,
	.run = run_range,
	.check = check_answer,
};

const struct row age_range_sparse_row = {
	.name = "age_range_sparse",
	.library_floor = 4,
	.module_floor = 1,
	.prepare = prepare_some,
	.run = run_range,
	.check = check_answer,
};

const struct row age_idle_row = {
	.name = "age_idle",
	.unlike = "the library skips idle subtrees, which KVM is not asked to",
	.library_floor = 50,
	.module_floor = 1,
	.prepare = prepare_none,
	.run = run_skipping,
	.check = check_answer,
};

const struct row age_batch_row = {
	.name = "age_batch",
	.unlike = "64 pages a call, which needs a patched kernel, against KVM's one",
	.library_floor = 15,
	.module_floor = 1,
	.prepare = prepare_some,
	.run = run_by_batch,
	.check = check_bitmap,
};
