// SPDX-License-Identifier: MIT
/* A write to a page that was mapped ahead reaches the log, swap and the disk. Nothing else does. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "harness/bitmap.h"
#include "harness/dirty_log.h"
#include "support/files.h"
#include "support/host.h"
#include "support/neighbours.h"
#include "support/slots.h"

#define PAGES PAGES_IN_2M
#define BYTES (PAGES * SIZE_4K)

static void write_some_neighbours(struct ram *ram)
{
	ram_write(ram, SWEPT_PAGES, UNTOUCHED_PAGES, 4);
}

static void expect_only_writes_in_log(struct ram *ram)
{
	expect_exact_log(ram);
	expect_equal(ram_read_all(ram), 0);
	expect_exact_log(ram);
	for (int round = 0; round < 2; round++) {
		write_some_neighbours(ram);
		expect_exact_log(ram);
	}
	/* A leaf that goes takes its dirty bit to the log. */
	write_some_neighbours(ram);
	ram_invalidate(ram, 0, PAGES);
	expect_exact_log(ram);
	ram_read_all(ram);
}

/* The sweep writes, because write-protection logs the page of a read fault too. */
static void under_a_log(const struct test_case *test)
{
	struct ram *ram = ram_create_resident(test, PAGES);

	ram_start_log(ram);
	expect_exact_log(ram);
	ram_write(ram, 0, SWEPT_PAGES, 1);
	expect_leaves(ram->vm, PAGES, 0, 0);
	expect_only_writes_in_log(ram);
}

static void before_a_log(const struct test_case *test)
{
	struct ram *ram = ram_create_resident(test, PAGES);

	map_ahead_by_reading(ram);
	ram_start_log(ram);
	expect_only_writes_in_log(ram);
}

static void page_out(struct ram *ram)
{
	must(madvise(ram_host(ram, 0), BYTES, MADV_PAGEOUT));
	for (size_t page = 0; page < PAGES; page++)
		expect_equal(host_page_frame(ram_host(ram, page)), 0);
	expect_leaves(ram->vm, 0, 0, 0);
}

static void write_and_page_out(struct ram *ram)
{
	map_ahead_by_reading(ram);
	write_some_neighbours(ram);
	page_out(ram);
	ram_read_all(ram);
}

/* The second time, the pages have come back from swap for a read, and may have a copy there. */
static void anonymous(const struct test_case *test)
{
	struct ram *ram = ram_create_resident(test, PAGES);

	write_and_page_out(ram);
	page_out(ram);
	must(madvise(ram_host(ram, 0), BYTES, MADV_POPULATE_READ));
	write_and_page_out(ram);
}

/* The host's PTEs are writable and clean, and it drops each page that it thinks is still so. */
static void lazily_freed(const struct test_case *test)
{
	struct ram *ram = ram_create_resident(test, PAGES);

	must(madvise(ram_host(ram, 0), BYTES, MADV_FREE));
	memset(ram->written, 0, bitmap_bytes(PAGES));
	map_ahead_by_reading(ram);
	write_some_neighbours(ram);
	must(madvise(ram_host(ram, 0), BYTES, MADV_PAGEOUT));

	for (size_t page = SWEPT_PAGES; page < PAGES; page++)
		if (!bitmap_test(ram->written, page))
			ram->words[page] = 0;
	ram_read(ram, SWEPT_PAGES, UNTOUCHED_PAGES);
}

/* Reading a hole leaves a clean page behind a writable PTE, which reclaim drops. */
static void clean_shared_memory(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);

	ram_map_file(ram, shared_memory_create(PAGES), MAP_SHARED);
	must(madvise(ram_host(ram, 0), BYTES, MADV_POPULATE_READ));
	write_and_page_out(ram);
}

/* The pages are dirty and their PTEs are not. Writing them takes no fault, as on stock KVM. */
static void cached_shared_memory(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);

	ram_restore_from_cache(ram, MAP_SHARED);
	map_ahead_by_reading(ram);
	expect_equal(ram_write(ram, SWEPT_PAGES, UNTOUCHED_PAGES, 2), 0);
	page_out(ram);
	must(madvise(ram_host(ram, 0), BYTES, MADV_POPULATE_READ));
	write_and_page_out(ram);
}

/* A write goes to a copy, in one fault, and never to the snapshot. */
static void private_file(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);
	const int snapshot = ram_restore_from_cache(ram, MAP_PRIVATE);
	uint64_t saved[PAGES];

	memcpy(saved, ram->words, sizeof(saved));
	map_ahead_by_reading(ram);
	expect_equal(ram_write(ram, SWEPT_PAGES, UNTOUCHED_PAGES, 1), UNTOUCHED_PAGES);
	ram_read_all(ram);
	ram_map_file(ram, snapshot, MAP_PRIVATE);
	memcpy(ram->words, saved, sizeof(saved));
	ram_read_all(ram);
}

/* The pages are dirty in the first round. Writeback has cleaned them for the others. */
static void file_on_disk(const struct test_case *test)
{
	const struct disk disk = disk_create(PAGES);
	struct ram *ram = ram_create(test, PAGES);

	ram_map_file(ram, disk.fd, MAP_SHARED);
	ram_fill_from_host(ram);
	for (int round = 0; round < 3; round++) {
		if (round == 1)
			retire_roots(ram->vm);
		if (round == 2)
			ram_map_file(ram, disk.fd, MAP_SHARED);
		map_ahead_by_reading(ram);
		write_some_neighbours(ram);
		must(msync(ram_host(ram, 0), BYTES, MS_SYNC));
		expect_on_disk(&disk, ram);
	}
}

/* clang-format off */
#define IN_EVERY_LOG(name, run) \
	{ name, run, SLAT_ONLY, BITMAP }, \
	{ name "-manual", run, SLAT_ONLY, MANUAL }, \
	{ name "-ring", run, SLAT_ONLY, RING }, \
	{ name "-scanned", run, SLAT_ONLY, SCAN, BITMAP }, \
	{ name "-scanned-manual", run, SLAT_ONLY, SCAN, MANUAL }, \
	{ name "-scanned-initially-set", run, SLAT_ONLY, SCAN, INITIALLY_SET }
/* clang-format on */

const struct test_case ahead_write_cases[] = {
	IN_EVERY_LOG("ahead/log/under", under_a_log),
	IN_EVERY_LOG("ahead/log/before", before_a_log),
	{ "ahead/write/anonymous", anonymous, SLAT_ONLY },
	{ "ahead/write/lazily-freed", lazily_freed, SLAT_ONLY },
	{ "ahead/write/clean-shared-memory", clean_shared_memory, SMALL, SLAT_ONLY },
	{ "ahead/write/cached-shared-memory", cached_shared_memory, SMALL, SLAT_ONLY },
	{ "ahead/write/private-file", private_file, SMALL, SLAT_ONLY },
	{ "ahead/write/file-on-disk", file_on_disk, SMALL, SLAT_ONLY },
	{},
};
