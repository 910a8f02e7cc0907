// SPDX-License-Identifier: MIT
/*
 * What the host does to the guest's memory. Any of it can fail because another force holds the
 * page, so each counts what came of it.
 */
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counts.h"
#include "fail.h"
#include "force.h"
#include "harness/sysfs.h"
#include "support/charges.h"
#include "support/host.h"
#include "support/mglru.h"

#define RUN_PAGES 64

static struct mglru mglru;

void prepare_host_forces(void)
{
	mglru = mglru_enter_new_cgroup();
}

static void *pick_block(void *memory, uint64_t random)
{
	return memory + random % BLOCKS * SIZE_2M;
}

static void *pick_run(void *memory, uint64_t random)
{
	return memory + random % (PAGES - RUN_PAGES) * SIZE_4K;
}

static void invalidate(void *memory, uint64_t random)
{
	size_t block = random % BLOCKS;

	memory_invalidate(memory + block * SIZE_2M,
			  (1 + (random >> 8) % (BLOCKS - block)) * SIZE_2M);
	counts[INVALIDATIONS]++;
}

/* The pages stay in the cache, from where slat has Linux map them again. */
static void drop_ptes(void *memory, uint64_t random)
{
	size_t first = random % PAGES_IN_2M, pages = 1 + (random >> 16) % (PAGES_IN_2M - first);

	must(madvise(memory + SHARED_BLOCK * SIZE_2M + first * SIZE_4K, pages * SIZE_4K,
		     MADV_DONTNEED));
	counts[DROPPED_PTES]++;
}

static void age(void *memory, uint64_t random)
{
	(void)memory;
	mglru_refresh(&mglru);
	mglru_age(&mglru);
	counts[AGING_PASSES]++;
	if (random % 4 == 0)
		mglru_evict_cold(&mglru);
}

/* The guest leaves few pages cold, so this takes hot ones. It splits their huge page. */
static void swap_out(void *memory, uint64_t random)
{
	void *run = pick_run(memory, random);
	bool was_swapped[RUN_PAGES];

	for (size_t page = 0; page < RUN_PAGES; page++)
		was_swapped[page] = host_page_is_swapped(run + page * SIZE_4K);
	must(madvise(run, RUN_PAGES * SIZE_4K, MADV_PAGEOUT));
	for (size_t page = 0; page < RUN_PAGES; page++)
		counts[SWAPPED_PAGES] +=
			!was_swapped[page] && host_page_is_swapped(run + page * SIZE_4K);
}

static void compact(void *memory, uint64_t random)
{
	void *block = pick_block(memory, random);
	uint64_t frames[PAGES_IN_2M];

	for (size_t page = 0; page < PAGES_IN_2M; page++)
		frames[page] = host_page_frame(block + page * SIZE_4K);
	sysfs_write("/proc/sys/vm/compact_memory", "1");
	for (size_t page = 0; page < PAGES_IN_2M; page++) {
		uint64_t frame = host_page_frame(block + page * SIZE_4K);

		counts[COMPACTED_PAGES] += frame && frames[page] && frame != frames[page];
	}
}

/* Part of a huge page takes all of it along. */
static void move_to_other_node(void *memory, uint64_t random)
{
	int before[RUN_PAGES], wanted[RUN_PAGES], after[RUN_PAGES];
	void *pages[RUN_PAGES];

	for (size_t i = 0; i < RUN_PAGES; i++)
		pages[i] = pick_run(memory, random) + i * SIZE_4K;
	must(syscall(SYS_move_pages, 0, RUN_PAGES, pages, NULL, before, 0));
	for (size_t i = 0; i < RUN_PAGES; i++)
		wanted[i] = !before[0];
	must(syscall(SYS_move_pages, 0, RUN_PAGES, pages, wanted, after, MPOL_MF_MOVE));
	must(syscall(SYS_move_pages, 0, RUN_PAGES, pages, NULL, after, 0));
	for (size_t i = 0; i < RUN_PAGES; i++)
		counts[NUMA_MOVES] += before[i] == !wanted[i] && after[i] == wanted[i];
}

/* khugepaged alone is too slow to keep huge pages among the small ones. */
static void collapse(void *memory, uint64_t random)
{
	void *block = pick_block(memory, random);
	uint64_t frame = host_page_frame(block);

	if (!madvise(block, SIZE_2M, MADV_COLLAPSE))
		counts[COLLAPSES] += host_page_frame(block) != frame;
}

/* The job counts what KVM's shrinker frees. */
static void shrink(void *memory, uint64_t random)
{
	(void)memory;
	(void)random;
	run_shrinkers();
}

struct force host_forces[] = {
	{ .act = invalidate, .max_pause_ms = 2000 },
	{ .act = drop_ptes, .max_pause_ms = 300 },
	{ .act = age, .max_pause_ms = 1000 },
	{ .act = swap_out, .max_pause_ms = 3000 },
	{ .act = compact, .max_pause_ms = 8000 },
	{ .act = move_to_other_node, .max_pause_ms = 2000 },
	{ .act = collapse, .max_pause_ms = 300 },
	{ .act = shrink, .max_pause_ms = 1000 },
	{},
};
