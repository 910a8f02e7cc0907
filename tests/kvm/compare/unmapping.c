// SPDX-License-Identifier: MIT
/* The host takes memory back. */
#include <unistd.h>

#include "workload.h"

/* Of a phase that is one long invalidation: see phase_begin(). */
#define REPEATS 5
#define ALIASES 3
/* slat keeps the tables of a guest that refills them at once, and freeing is the harder case. */
#define TABLES_FREED_MICROSECONDS 300000

static struct ram *small_blocks(size_t blocks)
{
	return workload_ram(blocks * PAGES_IN_2M, BACKING_SMALL, LOG_BITMAP);
}

/* Fewer flushes are no gain if a leaf stayed, or went without one. */
static void expect_all_unmapped(const struct ram *ram)
{
	expect_leaves(ram->vm, 0, 0, 0);
	expect(phase_flushes() > 0);
}

/* The pages are resident, and their neighbours in use, but the guest never touched them. */
static void untouched_pages(void)
{
	struct ram *ram = workload_ram(WORKLOAD_PAGES, BACKING_SMALL, LOG_BITMAP);

	ram_fill_from_host(ram);
	for (size_t page = 0; page < ram->pages; page += PAGES_IN_2M)
		ram_read(ram, page, 1);
	phase_begin();
	for (size_t page = 1; page < ram->pages; page += 8)
		ram_discard(ram, page, 1);
	phase_end();
}

/* A sandbox discards a large region after each call, of which it uses little. */
static void scratch_reset(void)
{
	struct ram *ram = small_blocks(224);

	for (int repeat = 0; repeat < REPEATS; repeat++) {
		phase_begin();
		ram_write_spaced(ram, PAGES_IN_2M);
		ram_discard(ram, 0, ram->pages);
		phase_end();
		expect_all_unmapped(ram);
		usleep(TABLES_FREED_MICROSECONDS);
	}
}

/* Each block loses its only page, as to swap, and is later invalidated whole. */
static void empty_tables(void)
{
	struct ram *ram = small_blocks(256);

	ram_write_spaced(ram, PAGES_IN_2M);
	phase_begin();
	for (size_t page = 0; page < ram->pages; page += PAGES_IN_2M)
		ram_discard(ram, page, 1);
	for (size_t page = 0; page < ram->pages; page += PAGES_IN_2M)
		ram_discard(ram, page, PAGES_IN_2M);
	phase_end();
	expect_all_unmapped(ram);
}

/* All memory goes, a page at a time. */
static void balloon_inflate(void)
{
	struct ram *ram = small_blocks(32);

	ram_write_spaced(ram, 16);
	phase_begin();
	for (size_t page = 0; page < ram->pages; page++)
		ram_discard(ram, page, 1);
	phase_end();
	expect_all_unmapped(ram);
}

/* One invalidation meets a slot and three aliases of its parts. Stock KVM flushes for each. */
static void aliased_slots(void)
{
	struct ram *ram = small_blocks(4), *slots[1 + ALIASES] = { ram };
	size_t half = ram->pages / 2;

	slots[1] = ram_add(ram->vm, RAM_GPA + SIZE_1G, ram_host(ram, 0), half, 0);
	slots[2] = ram_add(ram->vm, RAM_GPA + 2 * SIZE_1G, ram_host(ram, half), half, 0);
	/* Out of step with the host's blocks, so that it covers its outer tables only in part. */
	slots[3] = ram_add(ram->vm, RAM_GPA + 3 * SIZE_1G + SIZE_4K, ram_host(ram, 0), half, 0);
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		phase_begin();
		for (size_t slot = 0; slot <= ALIASES; slot++)
			ram_write_spaced(slots[slot], 64);
		ram_discard(ram, 0, ram->pages);
		phase_end();
		expect_all_unmapped(ram);
		usleep(TABLES_FREED_MICROSECONDS);
	}
}

/* The guest has no page in these ranges: it never had, or they have gone already. */
static void nothing_to_remove(void)
{
	struct ram *ram = small_blocks(4);

	ram_write(ram, 0, 1, 1);
	ram_write(ram, PAGES_IN_2M, 1, 1);
	ram_discard(ram, PAGES_IN_2M, 1);
	phase_begin();
	ram_discard(ram, 1, PAGES_IN_2M - 1);		/* The rest of a table that is in use. */
	ram_discard(ram, PAGES_IN_2M, PAGES_IN_2M);	/* A table that was emptied. */
	ram_discard(ram, 2 * PAGES_IN_2M, PAGES_IN_2M); /* A block that never had one. */
	ram_discard(ram, 1, ram->pages - 1);
	ram_read(ram, 0, 1);
	phase_end();
}

const struct workload unmapping_workloads[] = {
	{ "untouched_pages", .run = untouched_pages },
	{ "scratch_reset", .run = scratch_reset },
	{ "empty_tables", .run = empty_tables },
	{ "balloon_inflate", .run = balloon_inflate },
	{ "aliased_slots", .run = aliased_slots },
	{ "nothing_to_remove", .run = nothing_to_remove },
	{},
};
