/* SPDX-License-Identifier: MIT */
/*
 * A log that is kept in dirty bits is fetched: when every page was read or written, and when all or
 * most tables have been left alone.
 */
#include <string.h>

#include "fail.h"
#include "hardware.h"
#include "rows/row.h"

/* One table in so many is in use. */
#define SPARSE_TABLES 100U

static void allocate_log(struct guest *guest)
{
	const uint64_t words = 2 * guest->pages / 64 + 1;

	guest->data = allocate_or_fail(words, sizeof(uint64_t));
	/* Written now, so that no side takes the page faults. */
	explicit_bzero(guest->data, words * sizeof(uint64_t));
}

static void prepare_dirty(struct guest *guest)
{
	guest_fault_in_and_split(guest);
	allocate_log(guest);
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
	.unlike = "slat also fills a bitmap; KVM only cleans",
	.library_floor = 3.5,
	.module_floor = 2,
	.library_is_atomic = true,
	.module_is_atomic = true,
	.prepare = prepare_dirty,
	.run = run_dirty,
	.check = check_dirty,
};

/* A log that has run for some rounds */

static void prepare_idle(struct guest *guest)
{
	guest_fault_in_small(guest);
	allocate_log(guest);
	if (guest->side->is_stock)
		return;
	guest->side->start_scanning(guest->vm, guest->data);
	guest->side->scan(guest->vm, guest->data);
}

/* A page in each of that many tables, from the one that is @first on. */
static uint64_t sparse_page(uint64_t first, uint64_t index)
{
	return (first + index * SPARSE_TABLES) * EPT_ENTRIES + index % EPT_ENTRIES;
}

static void write_sparsely(const struct guest *guest, uint64_t first)
{
	for (uint64_t i = 0; sparse_page(first, i) < guest->pages; i++)
		write_page(guest, sparse_page(first, i));
}

/* The round before used other tables, which this fetch must read once more. */
static void prepare_sparse(struct guest *guest)
{
	prepare_idle(guest);
	if (guest->side->is_stock)
		return;
	write_sparsely(guest, SPARSE_TABLES / 2);
	guest->side->harvest(guest->vm, guest->data);
	explicit_bzero(guest->data, guest->pages / 8);
	write_sparsely(guest, 0);
}

static void run_scan(struct guest *guest)
{
	if (!guest->side->is_stock)
		guest->side->scan(guest->vm, guest->data);
	else if (!(load_every_leaf(guest) & EPT_ACCESSED))
		fail("the bare read did not find the leaves");
}

static void check_idle(struct guest *guest)
{
	if (pages_in_bitmap(guest, guest->data).pages || this_task.effects.flushes)
		fail("logged a page of an idle guest, or flushed for it");
}

static void check_sparse(struct guest *guest)
{
	uint64_t written = 0;

	for (; !guest->side->is_stock && sparse_page(0, written) < guest->pages; written++)
		if (!is_set(guest->data, sparse_page(0, written)))
			fail("did not log page %#lx", sparse_page(0, written));
	if (pages_in_bitmap(guest, guest->data).pages != written)
		fail("logged a page that was not written");
}

const struct row harvest_idle_row = {
	.name = "harvest_idle",
	.baseline = "a bare read of the same entries",
	.library = &vm_side,
	.library_floor = 50,
	.module_floor = 50,
	.prepare = prepare_idle,
	.run = run_scan,
	.check = check_idle,
};

const struct row harvest_sparse_row = {
	.name = "harvest_sparse",
	.baseline = "a bare read of the same entries",
	.unlike = "the library also clears the pages that it lists",
	.library = &vm_side,
	.library_floor = 20,
	.module_floor = 20,
	.prepare = prepare_sparse,
	.run = run_scan,
	.check = check_sparse,
};
