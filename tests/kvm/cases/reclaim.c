// SPDX-License-Identifier: MIT
/* What the guest wrote reaches swap and files, and comes back. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "harness/dirty_log.h"
#include "harness/sysfs.h"
#include "support/host.h"
#include "support/ram.h"
#include "support/routines.h"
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

/* A block device, because the lab's only file system has no storage behind its cache. */
static void create_disk(char *path, size_t size)
{
	uint64_t id = sysfs_read_number("/sys/class/zram-control/hot_add", "");

	snprintf(path, size, "/sys/block/zram%lu/disksize", id);
	sysfs_write(path, "%lu", FILE_PAGES * SIZE_4K);
	snprintf(path, size, "/dev/zram%lu", id);
}

static void shared_file(const struct test_case *test)
{
	size_t size = FILE_PAGES * SIZE_4K;
	void *stored = memory_map(size, BACKING_SMALL), *mapping;
	struct ram *ram;
	char path[64];
	int disk;

	create_disk(path, sizeof(path));
	/* O_DIRECT: reads come from the disk, and not from the pages that the guest writes. */
	disk = must_succeed(open(path, O_RDWR | O_DIRECT), path);
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, disk, 0);
	if (mapping == MAP_FAILED)
		fail("cannot map %s: %m", path);
	ram = ram_add(vm_create(1, test->log_mode), RAM_GPA, mapping, FILE_PAGES, 0);

	/* Writeback cleans the pages, so each round must dirty them afresh. */
	for (uint64_t one_in = 1; one_in <= 3; one_in++) {
		expect(ram_write(ram, 0, FILE_PAGES, one_in) > 0);
		must(msync(mapping, size, MS_SYNC));
		expect_equal(pread(disk, stored, size, 0), size);
		for (size_t page = 0; page < FILE_PAGES; page++)
			expect_equal(*(uint64_t *)(stored + page * SIZE_4K + GUEST_WORD_OFFSET),
				     ram->words[page]);
		ram_read_all(ram);
	}
}

const struct test_case reclaim_cases[] = {
	{ "reclaim/swap-small-pages", swapping, SMALL },
	{ "reclaim/swap-huge-pages", swapping, THP },
	{ "reclaim/swap-in-mid-log", swapping_in_mid_log, THP },
	{ "reclaim/removed-small-leaves-report-writes", removed_leaves_report_writes, SMALL },
	{ "reclaim/removed-huge-leaves-report-writes", removed_leaves_report_writes, THP },
	{ "reclaim/shared-file", .run = shared_file },
	{},
};
