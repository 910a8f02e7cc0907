// SPDX-License-Identifier: MIT
/* What the guest wrote reaches swap and files, and comes back. */
#include <string.h>
#include <sys/mman.h>

#include "fail.h"
#include "harness/dirty_log.h"
#include "support/files.h"
#include "support/host.h"
#include "support/ram.h"
#include "support/slots.h"

#define PAGES (2 * PAGES_IN_2M)
#define FILE_PAGES 128

static void swap_out(struct ram *ram)
{
	must(madvise(ram_host(ram, 0), ram->pages * SIZE_4K, MADV_PAGEOUT));
	for (size_t page = 0; page < ram->pages; page++)
		if (!host_page_is_swapped(ram_host(ram, page)))
			fail("page %zu was not swapped out", page);
	expect_leaves(ram->vm, 0, 0, 0);
}

/* The second time, a page that has a copy in swap is written again only if it is known dirty. */
static void swapping(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	swap_out(ram);
	ram_read_all(ram);
	ram_write(ram, 0, PAGES, 4);
	swap_out(ram);
	ram_read_all(ram);
}

static void swapping_in_mid_log(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	ram_start_log(ram);
	ram_write(ram, 0, PAGES, 8);
	swap_out(ram);
	ram_write(ram, 0, PAGES, 8);
	expect_exact_log(ram);
	log_stop(ram->slot);
	ram_read_all(ram);
}

/*
 * The host drops a page after MADV_FREE unless it is dirtied again. The host's own entry stays
 * writable and clean, so only the dirty bit that KVM reports with a removed leaf saves the data.
 */
static void removed_leaves_report_writes(const struct test_case *test)
{
	enum {
		RETIRED,
		INVALIDATED,
		RECLAIMED,
		UNTOUCHED,
		BLOCKS
	};
	struct ram *ram = ram_create_mapped(test, BLOCKS * PAGES_IN_2M);

	must(madvise(ram_host(ram, 0), BLOCKS * SIZE_2M, MADV_FREE));
	expect_leaves(ram->vm, 0, 0, 0);
	ram_write(ram, RETIRED * PAGES_IN_2M, PAGES_IN_2M, 1);
	retire_roots(ram->vm);
	ram_write(ram, INVALIDATED * PAGES_IN_2M, PAGES_IN_2M, 1);
	ram_invalidate(ram, INVALIDATED * PAGES_IN_2M, PAGES_IN_2M);
	ram_write(ram, RECLAIMED * PAGES_IN_2M, PAGES_IN_2M, 1);

	must(madvise(ram_host(ram, 0), BLOCKS * SIZE_2M, MADV_PAGEOUT));
	/* Shows that the host does drop what is clean. */
	memset(&ram->words[UNTOUCHED * PAGES_IN_2M], 0, PAGES_IN_2M * sizeof(*ram->words));
	ram_read_all(ram);
}

static void shared_file(const struct test_case *test)
{
	const struct disk disk = disk_create(FILE_PAGES);
	struct ram *ram = ram_create(test, FILE_PAGES);

	ram_map_file(ram, disk.fd, MAP_SHARED);
	/* Writeback cleans the pages, so each round must dirty them afresh. */
	for (uint64_t one_in = 1; one_in <= 3; one_in++) {
		expect(ram_write(ram, 0, FILE_PAGES, one_in) > 0);
		must(msync(ram_host(ram, 0), FILE_PAGES * SIZE_4K, MS_SYNC));
		expect_on_disk(&disk, ram);
		ram_read_all(ram);
	}
}

const struct test_case reclaim_cases[] = {
	{ "reclaim/swap-small-pages", swapping, SMALL },
	{ "reclaim/swap-huge-pages", swapping, THP },
	{ "reclaim/swap-in-mid-log", swapping_in_mid_log, THP },
	{ "reclaim/removed-small-leaves-report-writes", removed_leaves_report_writes, SMALL },
	{ "reclaim/removed-huge-leaves-report-writes", removed_leaves_report_writes, THP },
	{ "reclaim/shared-file", shared_file, SMALL },
	{},
};
