// SPDX-License-Identifier: MIT
/*
 * Everything at once. Two vCPUs check and rewrite their pages; the main thread migrates them again
 * and again, as a pre-copy into a buffer; another thread disturbs the memory and the slots; and
 * with the NX rule on, KVM's recovery thread runs too.
 */
#include <errno.h>
#include <linux/mman.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/bitmap.h"
#include "harness/dirty_log.h"
#include "harness/sysfs.h"
#include "harness/vcpu.h"
#include "support/host.h"
#include "support/ram.h"
#include "support/routines.h"

#define VCPUS 2
#define BLOCKS 8
#define PAGES (BLOCKS * PAGES_IN_2M)
#define LEDGER_PAGES (PAGES * sizeof(uint64_t) / SIZE_4K + 1)

#define COPY_ROUNDS 3
/* However slow the machine: each way to split and to log, and every disturbance twice. */
#define MIN_MIGRATIONS 4
#define MIN_DISTURBANCES (2 * DISTURBANCES)
#define RECOVERY_PERIOD_MS 20
#define MAX_PAUSE_MICROSECONDS 10000

enum disturbance {
	INVALIDATE_BLOCKS,
	SPLIT_HOST_PAGE,
	MOVE_HOST_PAGE,
	RETIRE_ROOTS,
	DISTURBANCES
};

struct race {
	struct ram *ram;
	volatile struct churn_ledger *ledger;
	/* The vCPUs and the main thread meet here when the guest stops, and before it goes on. */
	pthread_barrier_t barrier;
	atomic_uint next_vcpu;
	atomic_bool over;
	uint64_t copy[PAGES];

	/* Evidence that things did race. */
	atomic_uint disturbances;
	unsigned int migrations;
	size_t recopied;
	bool saw_nx_split;
};

static void pause_briefly(uint64_t random)
{
	usleep((useconds_t)(random % MAX_PAUSE_MICROSECONDS));
}

static void *run_vcpu(void *argument)
{
	struct race *race = argument;
	unsigned int id = race->next_vcpu++;

	do {
		uint64_t wrong = vcpu_call(&race->ram->vm->vcpus[id], guest_churn, RAM_GPA, PAGES,
					   OTHER_GPA, id, VCPUS);

		if (wrong)
			fail("vCPU %u read the wrong data at %#lx", id, wrong);
		pthread_barrier_wait(&race->barrier);
		pthread_barrier_wait(&race->barrier);
	} while (!race->over);
	return NULL;
}

static void stop_guest(struct race *race)
{
	race->ledger->stop = true;
	pthread_barrier_wait(&race->barrier);
}

static void resume_guest(struct race *race)
{
	race->ledger->stop = false;
	pthread_barrier_wait(&race->barrier);
}

/* Copies small pages into a new huge one. That fails while a fault holds one of them. */
static bool collapse(struct ram *ram, size_t first, size_t pages)
{
	if (!madvise(ram_host(ram, first), pages * SIZE_4K, MADV_COLLAPSE))
		return true;
	if (errno != EAGAIN)
		fail("MADV_COLLAPSE: %m");
	return false;
}

static void disturb(struct ram *ram, enum disturbance disturbance, size_t page)
{
	size_t block = page - page % PAGES_IN_2M;

	if (disturbance == INVALIDATE_BLOCKS)
		ram_invalidate(ram, block, PAGES - block);
	if (disturbance == SPLIT_HOST_PAGE || disturbance == MOVE_HOST_PAGE)
		ram_invalidate(ram, page, 1);
	/* A stale leaf would now show the old page, which nobody else writes. */
	if (disturbance == MOVE_HOST_PAGE)
		collapse(ram, 0, PAGES);
	if (disturbance == RETIRE_ROOTS)
		retire_roots(ram->vm);
}

static void *run_disturber(void *argument)
{
	struct race *race = argument;

	for (; !race->over; race->disturbances++) {
		uint64_t random = pattern_word(race->disturbances, options.seed);

		disturb(race->ram, race->disturbances % DISTURBANCES, (random >> 32) % PAGES);
		pause_briefly(random);
		pause_briefly(random >> 16);
	}
	return NULL;
}

static void copy_page(struct race *race, size_t page)
{
	race->copy[page] = *(volatile uint64_t *)ram_word(race->ram, page);
}

static void copy_dirty_pages(struct race *race)
{
	uint64_t dirty[PAGES / 64];

	log_take(race->ram->slot, dirty);
	for (size_t page = 0; page < PAGES; page++) {
		if (!bitmap_test(dirty, page))
			continue;
		copy_page(race, page);
		race->recopied++;
	}
}

static void migrate(struct race *race)
{
	struct ram *ram = race->ram;

	sysfs_write(KVM_PARAMETER("eager_page_split"), "%u", race->migrations % 2);
	host_scan_new_logs(race->migrations / 2 % 2);
	log_start(ram->slot);
	for (size_t page = 0; page < PAGES; page++)
		copy_page(race, page);
	for (int round = 0; round < COPY_ROUNDS; round++) {
		pause_briefly(next_seed());
		copy_dirty_pages(race);
	}

	stop_guest(race);
	copy_dirty_pages(race);
	for (size_t page = 0; page < PAGES; page++) {
		expect_equal(*ram_word(ram, page), race->ledger->words[page]);
		if (race->copy[page] != *ram_word(ram, page))
			fail("migration %u lost a write to page %zu", race->migrations, page);
	}
	resume_guest(race);

	/* Under the running guest, so that merging races with its faults. */
	pause_briefly(next_seed());
	log_stop(ram->slot);
	pause_briefly(next_seed());
	race->saw_nx_split |= vm_stat(ram->vm, "nx_lpage_splits") > 0;
	race->migrations++;
}

static struct race *create_race(const struct test_case *test)
{
	struct race *race = must_calloc(1, sizeof(*race));
	struct vm *vm = vm_create(VCPUS, test->log_mode);
	void *ledger = memory_map(LEDGER_PAGES * SIZE_4K, BACKING_SMALL);

	race->ram = ram_add(vm, RAM_GPA, memory_map(PAGES * SIZE_4K, BACKING_THP), PAGES, 0);
	ram_put_code(race->ram);
	ram_write_all(race->ram);
	expect_leaves(vm, 0, BLOCKS, 0);

	slot_add(vm, OTHER_GPA, ledger, LEDGER_PAGES, 0);
	race->ledger = ledger;
	for (size_t page = 0; page < PAGES; page++)
		race->ledger->words[page] = race->ram->words[page];
	expect_equal(pthread_barrier_init(&race->barrier, NULL, VCPUS + 1), 0);
	return race;
}

static bool raced_enough(const struct race *race, const struct test_case *test)
{
	return race->migrations >= MIN_MIGRATIONS && race->disturbances >= MIN_DISTURBANCES &&
	       (race->saw_nx_split || !test->nx_rule);
}

static void run_threads(struct race *race, const struct test_case *test)
{
	double end = seconds_now() + options.race_seconds;
	pthread_t threads[VCPUS + 1];

	for (size_t i = 0; i <= VCPUS; i++)
		expect_equal(pthread_create(&threads[i], NULL, i ? run_vcpu : run_disturber, race),
			     0);
	while (seconds_now() < end || !raced_enough(race, test))
		migrate(race);
	stop_guest(race);
	race->over = true;
	resume_guest(race);
	for (size_t i = 0; i <= VCPUS; i++)
		expect_equal(pthread_join(threads[i], NULL), 0);
}

/* Returns how many writes the guest made. */
static uint64_t adopt_ledger(struct race *race)
{
	uint64_t writes = 0;

	for (size_t page = 0; page < PAGES; page++) {
		writes += race->ledger->words[page] - race->ram->words[page];
		ram_record(race->ram, page, race->ledger->words[page]);
	}
	return writes;
}

/* A leaf or a mark that was ever miscounted leaves a remainder once all are gone. */
static void expect_counts_to_add_up(struct race *race)
{
	struct ram *ram = race->ram;
	struct vm *vm = ram->vm;

	ram_read_all(ram);
	ram_invalidate(ram, 0, PAGES);
	memory_invalidate((void *)race->ledger, LEDGER_PAGES * SIZE_4K);
	expect_soon(vm_stat(vm, "pages_4k"), vm->system->pages);
	expect_leaves(vm, 0, 0, 0);

	expect_soon(collapse(ram, 0, PAGES), true);
	retire_roots(vm);
	expect_soon(vm_stat(vm, "nx_lpage_splits"), 0);
	expect_equal(ram_read_all(ram), BLOCKS);
	expect_leaves(vm, 0, BLOCKS, 0);
}

static void migrations(const struct test_case *test)
{
	int64_t tables_without_vm = host_table_pages();
	struct race *race = create_race(test);
	uint64_t writes;
	cpu_set_t cpus;

	must(sched_getaffinity(0, sizeof(cpus), &cpus));
	expect(CPU_COUNT(&cpus) >= VCPUS);
	host_start_nx_recovery(RECOVERY_PERIOD_MS);
	run_threads(race, test);
	host_stop_nx_recovery();

	writes = adopt_ledger(race);
	note("%u migrations, %u disturbances, %ld faults", race->migrations, race->disturbances,
	     vm_vcpu_stat(race->ram->vm, "pf_taken"));
	expect(writes > 0 && race->recopied > 0);
	expect(test->nx_rule || !race->saw_nx_split);

	expect_counts_to_add_up(race);
	vm_destroy(race->ram->vm);
	expect_soon(host_table_pages(), tables_without_vm);
	free(race);
}

const struct test_case race_cases[] = {
	{ "race/migrations", migrations, RACES, BITMAP },
	{ "race/migrations-nx-rule", migrations, RACES, BITMAP, NX_RULE },
	{ "race/migrations-manual-nx-rule", migrations, RACES, MANUAL, NX_RULE },
	{ "race/migrations-initially-set", migrations, RACES, INITIALLY_SET },
	{},
};
