// SPDX-License-Identifier: MIT
/* The host accounts for a VM's page tables, as SecPageTables in /proc/meminfo. */
#include "harness/dirty_log.h"
#include "support/host.h"
#include "support/ram.h"
#include "support/slots.h"

#define TABLES 32
#define BLOCKS 8

static void faults_and_invalidation(const struct test_case *test)
{
	int64_t without_vm = host_table_pages(), before;
	struct ram *ram = ram_create(test, (TABLES + 1) * PAGES_IN_2M);

	/* Brings in the upper levels. */
	ram_write(ram, TABLES * PAGES_IN_2M, 1, 1);
	before = host_table_pages();
	expect(before > without_vm);
	for (size_t table = 0; table < TABLES; table++)
		ram_write(ram, table * PAGES_IN_2M, 1, 1);
	expect_equal(host_table_pages() - before, TABLES);

	/* Empties one table more than it covers. */
	ram_discard(ram, 0, TABLES / 2 * PAGES_IN_2M + 1);
	expect_leaves(ram->vm, TABLES / 2, 0, 0);
	expect_soon(host_table_pages() - before, slat_or_stock(TABLES / 2 - 1, TABLES));
	note("%ld of %d tables left", host_table_pages() - before, TABLES);

	vm_destroy(ram->vm);
	expect_soon(host_table_pages(), without_vm);
}

static void splits_and_merges(const struct test_case *test)
{
	int64_t without_vm = host_table_pages();
	struct ram *ram = ram_create_mapped(test, BLOCKS * PAGES_IN_2M);
	int64_t all_huge = host_table_pages();

	ram_start_log(ram);
	ram_write(ram, 0, ram->pages, 32);
	expect_equal(host_table_pages() - all_huge, BLOCKS);
	log_stop(ram->slot);
	expect_soon(host_table_pages(), all_huge);

	/* The retired root goes once the vCPU has let go of it. */
	ram_start_log(ram);
	retire_roots(ram->vm);
	log_stop(ram->slot);
	ram_read_all(ram);
	expect_soon(host_table_pages(), all_huge);

	ram_start_log(ram);
	vm_destroy(ram->vm);
	expect_soon(host_table_pages(), without_vm);
}

const struct test_case accounting_cases[] = {
	{ "accounting/faults-and-invalidation", faults_and_invalidation, SMALL },
	{ "accounting/splits-and-merges", splits_and_merges, THP },
	{ "accounting/splits-and-merges-lazy", splits_and_merges, THP, LAZY },
	{},
};
