// SPDX-License-Identifier: MIT
/* The vCPUs' idle tables: how many there are, who pays for them, and the shrinker. */
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "harness/dirty_log.h"
#include "harness/vcpu.h"
#include "support/charges.h"
#include "support/host.h"
#include "support/nodes.h"
#include "support/routines.h"

#define BLOCKS 20
#define IDLE_VMS 100
#define STOCK_CACHE 40
#define RACING_GUESTS 2

/* What the cgroup pays for beyond linked tables. */
static int64_t unlinked_pages(void)
{
	return charged_pages() - host_table_pages();
}

static void one_node_needs_few(const struct test_case *test)
{
	struct ram *ram;
	int64_t before, idle;

	stay_on_last_cpu();
	charges_begin();
	ram = ram_create(test, BLOCKS * PAGES_IN_2M);
	vm_warm_up(ram->vm);
	ram->vm->vcpus->mmio.expected = true;
	for (size_t block = 0; block < BLOCKS; block++) {
		ram_write(ram, block * PAGES_IN_2M, 1, 1);
		vcpu_call(ram->vm->vcpus, guest_load, OTHER_GPA + block * SIZE_2M);
		if (options.slat)
			expect(vm_cached_tables(ram->vm) <= ONE_NODE_CACHE_LIMIT);
	}
	expect_soon(charged_tables(), host_table_pages());

	/* A second VM's first run adds a root, and whatever is cached for its vCPU. */
	ram = ram_create(test, 1);
	before = unlinked_pages();
	ram_write_all(ram);
	idle = unlinked_pages() - before;
	note("%ld pages besides linked tables", idle);
	expect(slat_or_stock(idle <= 1 + ONE_NODE_CACHE_LIMIT, idle > STOCK_CACHE / 2));
}

static void eager_split_keeps_nothing(const struct test_case *test)
{
	int home = stay_on_last_cpu();
	struct ram *ram;
	int64_t before, tables;

	charges_begin();
	ram = ram_create_untouched(test, BLOCKS);
	for (size_t block = 0; block < BLOCKS; block++) {
		ram_put_block_on(ram, block, block % 3 ? home : !home);
		ram_write(ram, block * PAGES_IN_2M, 1, 1);
	}
	/* The log's own pages come now, and the split with the first clear. */
	ram_start_log(ram);
	before = charged_pages();
	tables = host_table_pages();
	expect_exact_log(ram);
	expect_equal(host_table_pages() - tables, BLOCKS);
	expect_equal(charged_pages() - before, BLOCKS);
}

static int64_t cached_in(struct ram *const *guests)
{
	int64_t cached = 0;

	for (size_t i = 0; i < IDLE_VMS; i++)
		cached += vm_cached_tables(guests[i]->vm);
	return cached;
}

static void shrinker_takes_only_idle_tables(const struct test_case *test)
{
	struct ram *guests[IDLE_VMS];
	int64_t cached, charged, linked;

	charges_begin();
	for (size_t i = 0; i < IDLE_VMS; i++) {
		guests[i] = ram_create(test, 2 * PAGES_IN_2M);
		ram_write(guests[i], 0, 1, 1);
		expect(vm_cached_tables(guests[i]->vm) > 0);
	}
	cached = cached_in(guests);
	charged = charged_pages();
	linked = host_table_pages();

	run_shrinkers();
	note("%ld pages freed", cached);
	expect_equal(cached_in(guests), 0);
	expect_equal(charged - charged_pages(), cached);
	expect_equal(host_table_pages(), linked);

	for (size_t i = 0; i < IDLE_VMS; i++) {
		int64_t faults = vm_vcpu_stat(guests[i]->vm, "pf_taken");

		ram_read(guests[i], 0, 1);
		expect_equal(vm_vcpu_stat(guests[i]->vm, "pf_taken"), faults);
		/* This one needs a table. */
		expect_equal(ram_write(guests[i], PAGES_IN_2M, 1, 1), 1);
	}
}

/* Each VM takes tables on both nodes, gives them up and takes them again, and is destroyed. */
static void come_and_go(const struct test_case *test)
{
	double deadline = seconds_now() + options.race_seconds;

	do {
		struct ram *ram = ram_create_untouched(test, BLOCKS);
		void *memory = ram->slot->host;

		for (size_t block = 0; block < BLOCKS; block++)
			ram_put_block_on(ram, block, (int)(block % 2));
		for (int round = 0; round < 3; round++) {
			ram_discard(ram, 0, ram->pages);
			for (size_t page = 0; page < ram->pages; page += PAGES_IN_2M) {
				expect_equal(ram_write(ram, page, 1, 1), 1);
				expect_equal(ram_read(ram, page, 1), 0);
			}
			expect(vm_cached_tables(ram->vm) <= 2 * (int64_t)ONE_NODE_CACHE_LIMIT);
		}
		vm_destroy(ram->vm);
		memory_unmap(memory, BLOCKS * SIZE_2M);
	} while (seconds_now() < deadline);
}

static void shrinker_races_faults_and_destruction(const struct test_case *test)
{
	unsigned int running = RACING_GUESTS, passes = 0;

	for (unsigned int i = 0; i < RACING_GUESTS; i++) {
		if (!must(fork())) {
			come_and_go(test);
			exit(0);
		}
	}
	for (; running; passes++) {
		int status;

		run_shrinkers();
		if (must(waitpid(-1, &status, WNOHANG))) {
			expect_equal(status, 0);
			running--;
		}
	}
	note("%u passes", passes);
	expect_soon(host_table_pages(), 0);
}

const struct test_case cache_cases[] = {
	{ "cache/one-node-needs-few", one_node_needs_few, SMALL, TWO_NODES },
	{ "cache/eager-split-keeps-nothing", eager_split_keeps_nothing, THP, INITIALLY_SET,
	  TWO_NODES },
	{ "cache/shrinker", shrinker_takes_only_idle_tables, SMALL, TWO_NODES, SLAT_ONLY },
	{ "race/shrinker", shrinker_races_faults_and_destruction, SMALL, RACES, SLAT_ONLY },
	{},
};
