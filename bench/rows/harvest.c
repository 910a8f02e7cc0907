/* SPDX-License-Identifier: MIT */
/* A log that is kept in dirty bits is fetched: when no page was written, and when all were. */
#include <string.h>

#include "fail.h"
#include "hardware.h"
#include "rows/row.h"

static void prepare_dirty(struct guest *guest)
{
	const uint64_t words = 2 * guest->pages / 64 + 1;

	guest_fault_in_and_split(guest);
	guest->data = allocate_or_fail(words, sizeof(uint64_t));
	/* Written now, so that no side takes the page faults. */
	explicit_bzero(guest->data, words * sizeof(uint64_t));
}

static void prepare_clean(struct guest *guest)
{
	prepare_dirty(guest);
	guest->side->clear_dirty(guest->vm);
}

static void run_dirty(struct guest *guest)
{
	guest->side->harvest(guest->vm, guest->data);
}

/* The time to beat is that of reading the entries, so KVM's side only lends its tables. */
static void run_clean(struct guest *guest)
{
	if (!guest->side->is_stock)
		run_dirty(guest);
	else if ((load_every_leaf(guest) & (EPT_ACCESSED | EPT_DIRTY)) != EPT_ACCESSED)
		fail("the bare read did not find clean leaves");
}

static void check_log(struct guest *guest, struct tally written)
{
	uint64_t logged = pages_in_bitmap(guest, guest->data).pages;

	if (!guest->side->is_stock && logged != written.pages)
		fail("logged %lu pages, not %lu", logged, written.pages);
	check_tree(guest, (struct expected_tree){ .size = LEAF_4K, .all_clean = true });
}

static void check_clean(struct guest *guest)
{
	check_log(guest, NO_PAGES);
	check_reported(guest, NO_PAGES, NO_PAGES);
}

static void check_dirty(struct guest *guest)
{
	check_log(guest, every_leaf(guest, LEAF_4K));
	check_flushed();
	check_cleaned_are_reported(guest, every_leaf(guest, LEAF_4K));
}

const struct row harvest_clean_row = {
	.name = "harvest_clean",
	.baseline = "a bare read of the same entries",
	.library_floor = 1 / 1.5,
	.module_floor = 1 / 1.5,
	.prepare = prepare_clean,
	.run = run_clean,
	.check = check_clean,
};

const struct row harvest_dirty_row = {
	.name = "harvest_dirty",
	.unlike = "slat fills a bitmap; KVM only cleans",
	.library_floor = 3.5,
	.module_floor = 2,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.prepare = prepare_dirty,
	.run = run_dirty,
	.check = check_dirty,
};
