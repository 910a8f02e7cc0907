// SPDX-License-Identifier: MIT
/* A fault that must map a small page inside a huge host page maps the rest of it too. */
#include "support/ram.h"

#define BLOCKS 16
#define PAGES (BLOCKS * PAGES_IN_2M)
#define FEW_BLOCKS 2
#define FEW_PAGES (FEW_BLOCKS * PAGES_IN_2M)

static void refill_split_pages(const struct test_case *test, bool fetch_first)
{
	struct ram *ram = ram_create_mapped(test, PAGES);
	int64_t faults;

	ram_put_code(ram);
	ram_execute(ram, 0, PAGES);
	expect_leaves(ram->vm, PAGES, 0, 0);
	ram_invalidate(ram, 0, PAGES);
	expect_leaves(ram->vm, 0, 0, 0);

	faults = fetch_first ? 0 : ram_read_all(ram);
	faults += ram_execute(ram, 0, PAGES);
	faults += ram_write_all(ram);
	note("huge pages: %d, faults: %ld", BLOCKS, faults);
	expect_equal(faults, slat_or_stock(fetch_first ? BLOCKS : 2 * BLOCKS, PAGES));
	expect_leaves(ram->vm, PAGES, 0, 0);
	ram_read_all(ram);
}

static void refill_by_fetches(const struct test_case *test)
{
	refill_split_pages(test, true);
}

static void refill_by_reads(const struct test_case *test)
{
	refill_split_pages(test, false);
}

/* The other pages start protected and out of the log, and a dirty ring is not overrun. */
static void under_logging(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, FEW_PAGES);

	ram_start_log(ram);
	ram_invalidate(ram, 0, FEW_PAGES);
	for (size_t page = 300; page < FEW_PAGES; page += PAGES_IN_2M)
		expect_equal(ram_write(ram, page, 1, 1), 1);
	expect_leaves(ram->vm, slat_or_stock(FEW_PAGES, FEW_BLOCKS), 0, 0);
	expect_exact_log(ram);

	ram_write(ram, 0, FEW_PAGES, 8);
	expect_exact_log(ram);
	ram_read_all(ram);
}

static void small_host_pages(const struct test_case *test)
{
	struct ram *ram = ram_create(test, FEW_PAGES);

	ram_fill_from_host(ram);
	ram_start_log(ram);
	expect_equal(ram_write(ram, 300, 1, 1), 1);
	expect_leaves(ram->vm, 1, 0, 0);
}

static void giant_page(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES_IN_1G);

	ram_start_log(ram);
	expect_equal(ram_write(ram, 3 * PAGES_IN_2M + 5, 1, 1), 1);
	expect_leaves(ram->vm, slat_or_stock(PAGES_IN_2M, 1),
		      slat_or_stock(SIZE_1G / SIZE_2M - 1, 0), 0);
	expect_exact_log(ram);
	ram_write(ram, 0, 8 * PAGES_IN_2M, 100);
	expect_exact_log(ram);
}

const struct test_case fill_cases[] = {
	{ "fill/refill-by-fetches", refill_by_fetches, NX_RULE },
	{ "fill/refill-by-reads", refill_by_reads, NX_RULE },
	{ "fill/logging", under_logging, THP, BITMAP },
	{ "fill/logging-ring", under_logging, THP, RING },
	{ "fill/small-host-pages", small_host_pages, SMALL, BITMAP, NO_FAULT_AROUND },
	{ "fill/1g", giant_page, GIANT, BITMAP },
	{},
};
