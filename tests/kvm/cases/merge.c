// SPDX-License-Identifier: MIT
/*
 * When a log stops, slat merges tables back into huge leaves in place. Stock KVM drops the tables,
 * and the guest faults each huge page in again.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "harness/bitmap.h"
#include "harness/dirty_log.h"
#include "harness/vcpu.h"
#include "support/nx.h"
#include "support/ram.h"
#include "support/routines.h"

#define BLOCKS 8
#define PAGES (BLOCKS * PAGES_IN_2M)

/* Of the slot's 2 MiB blocks, @split are tables and @protected are protected, those included. */
static void stop_and_expect_huge(struct ram *ram, size_t split, size_t protected)
{
	size_t blocks = ram->pages / PAGES_IN_2M;
	int64_t faults;

	expect_equal(vm_stat(ram->vm, "pages_2m"), blocks - split);
	log_stop(ram->slot);
	expect_leaves(ram->vm, 0, slat_or_stock(blocks, blocks - split), 0);
	if (options.slat)
		expect_equal(ram_read_all(ram), 0);
	faults = ram_write_all(ram);
	note("huge pages: %zu, faults: %ld", blocks, faults);
	expect_equal(faults, slat_or_stock(0, protected));
	expect_leaves(ram->vm, 0, blocks, 0);
	expect_equal(ram_read_all(ram), 0);
}

/* With lazy splitting, the half that is not written stays huge and write-protected. */
static void after_a_log(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	ram_start_log(ram);
	expect_exact_log(ram);
	ram_write(ram, 0, PAGES / 2, 32);
	expect_exact_log(ram);
	/* The tables now hold both protected and writable leaves. */
	ram_write(ram, 0, PAGES / 2, 32);
	stop_and_expect_huge(ram, test->lazy_split ? BLOCKS / 2 : BLOCKS, BLOCKS);
}

/* What was never cleared was never protected or split. */
static void half_cleared(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	ram_start_log(ram);
	log_clear(ram->slot, ram->written, 0, PAGES / 2);
	ram_write(ram, 0, PAGES / 2, 32);
	stop_and_expect_huge(ram, BLOCKS / 2, BLOCKS / 2);
}

static void partly_populated(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);

	ram_fill_from_host(ram);
	ram_start_log(ram);
	/* One write in each table: first, last, or in between. slat fills in the rest at once. */
	for (size_t block = 0; block < BLOCKS; block++)
		ram_write(ram, block * PAGES_IN_2M + block * (PAGES_IN_2M - 1) / (BLOCKS - 1), 1,
			  1);
	ram_write(ram, 0, PAGES / 2, 16);
	expect_leaves(ram->vm, slat_or_stock(PAGES, ram_count_written(ram, 0, PAGES)), 0, 0);
	stop_and_expect_huge(ram, BLOCKS, BLOCKS);
}

static void giant_page(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES_IN_1G);
	int64_t faults;

	ram_start_log(ram);
	ram_write(ram, 0, PAGES_IN_1G, 4000);
	expect_equal(vm_stat(ram->vm, "pages_1g"), 0);
	log_stop(ram->slot);
	expect_leaves(ram->vm, 0, 0, slat_or_stock(1, 0));
	faults = ram_write_all(ram);
	note("faults: %ld", faults);
	expect_equal(faults, slat_or_stock(0, 1));
	expect_leaves(ram->vm, 0, 0, 1);
	expect_equal(ram_read_all(ram), 0);
}

static void *stop_log(void *slot)
{
	expect_equal(pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){}),
		     0);
	log_stop(slot);
	return NULL;
}

/*
 * Executes the first BLOCKS when the merge has passed them. False if it was over by then. On one
 * CPU, a real-time thread runs as soon as the merge yields, and keeps it waiting.
 */
static bool fetch_behind_the_merge(struct ram *ram)
{
	const double deadline = seconds_now() + PATIENCE_SECONDS;
	pthread_t stopper;
	bool in_time;

	ram_start_log(ram);
	expect_equal(pthread_create(&stopper, NULL, stop_log, ram->slot), 0);
	while (vm_stat(ram->vm, "pages_2m") < BLOCKS && !vm_stat(ram->vm, "pages_1g")) {
		expect(seconds_now() < deadline);
		usleep(500);
	}
	in_time = vm_stat(ram->vm, "pages_4k") > (int64_t)PAGES;
	if (in_time)
		expect_equal(nx_execute_blocks(ram, 0, BLOCKS), BLOCKS);
	expect_equal(pthread_join(stopper, NULL), 0);
	return in_time;
}

/* Dropping the upper table would take the fetches' tables with it, however many, in one step. */
static void giant_page_split_again(const struct test_case *test)
{
	struct ram *ram = nx_create_code(test, PAGES_IN_1G);

	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	for (int attempts = 1; !fetch_behind_the_merge(ram); attempts++)
		expect(attempts < 20);
	must(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));

	expect_leaves(ram->vm, PAGES, SIZE_1G / SIZE_2M - BLOCKS, 0);
	expect_equal(nx_splits(ram), BLOCKS + 1);
	nx_recover_all(ram);
	expect_leaves(ram->vm, 0, 0, 1);
	expect_equal(ram_read_all(ram), 0);
}

static void merged_leaves_are_not_executable(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	ram_put_code(ram);
	ram_start_log(ram);
	/* The small leaves are. */
	expect_equal(ram_execute(ram, 0, PAGES), 0);
	stop_and_expect_huge(ram, BLOCKS, BLOCKS);
	expect_equal(vm_stat(ram->vm, "nx_lpage_splits"), 0);
	expect_equal(ram_execute(ram, 0, PAGES), BLOCKS);
	expect_equal(vm_stat(ram->vm, "nx_lpage_splits"), BLOCKS);
	expect_leaves(ram->vm, PAGES, 0, 0);
}

/* A table that a fetch made may stay or go, but its mark must go with it. */
static void tables_made_by_fetches(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);
	size_t kept;

	ram_put_code(ram);
	expect_equal(ram_execute(ram, 0, PAGES / 2), BLOCKS / 2);
	ram_start_log(ram);
	log_stop(ram->slot);
	ram_read_all(ram);
	kept = (size_t)vm_stat(ram->vm, "nx_lpage_splits");
	note("%zu of %d kept", kept, BLOCKS / 2);
	expect(kept <= BLOCKS / 2);
	expect_leaves(ram->vm, kept * PAGES_IN_2M, BLOCKS - kept, 0);
	expect_equal(ram_execute(ram, 0, PAGES), BLOCKS - kept);
	expect_equal(vm_stat(ram->vm, "nx_lpage_splits"), BLOCKS);
}

/* The small host pages are still contiguous and in order, so only the host's tables can tell. */
static void host_page_was_split(const struct test_case *test)
{
	struct ram *ram = ram_create_mapped(test, PAGES);

	ram_start_log(ram);
	/* Keeps khugepaged from undoing the split. */
	must(madvise(ram_host(ram, 0), PAGES * SIZE_4K, MADV_NOHUGEPAGE));
	ram_invalidate(ram, PAGES_IN_2M + 9, 1);
	expect_equal(memory_smaps_bytes(ram_host(ram, 0), "AnonHugePages:"),
		     (BLOCKS - 1) * SIZE_2M);
	ram_write(ram, PAGES_IN_2M, PAGES_IN_2M, 1);
	expect_leaves(ram->vm, PAGES, 0, 0);

	log_stop(ram->slot);
	expect_leaves(ram->vm, PAGES_IN_2M, slat_or_stock(BLOCKS - 1, 0), 0);
	expect_equal(ram_write_all(ram), slat_or_stock(0, BLOCKS - 1));
	expect_leaves(ram->vm, PAGES_IN_2M, BLOCKS - 1, 0);
	expect_equal(ram_read_all(ram), 0);
}

/* The host's huge pages do not line up with the guest's. */
static void misaligned_memory(const struct test_case *test)
{
	size_t pages = 2 * PAGES_IN_2M;
	struct ram *ram = ram_add(vm_create(1, test->log_mode), RAM_GPA,
				  memory_map(3 * SIZE_2M, test->backing) + SIZE_4K, pages, 0);

	ram_write_all(ram);
	expect_leaves(ram->vm, pages, 0, 0);
	ram_start_log(ram);
	log_stop(ram->slot);
	expect_leaves(ram->vm, pages, 0, 0);
	expect_equal(ram_read_all(ram), 0);
}

/* Two slots share the middle huge page: its table is full and in order, and half of it is logged.
 */
static void block_shared_by_two_slots(const struct test_case *test)
{
	size_t pages = PAGES_IN_2M + PAGES_IN_2M / 2;
	void *memory = memory_map(3 * SIZE_2M, test->backing);
	struct vm *vm = vm_create(1, test->log_mode);
	struct ram *low = ram_add(vm, RAM_GPA, memory, pages, 0);
	struct ram *high = ram_add(vm, ram_gpa(low, pages), ram_host(low, pages), pages, 0);

	ram_write_all(low);
	ram_write_all(high);
	expect_leaves(vm, PAGES_IN_2M, 2, 0);
	ram_start_log(low);
	ram_start_log(high);

	log_stop(low->slot);
	expect_leaves(vm, 2 * PAGES_IN_2M, slat_or_stock(1, 0), 0);
	ram_write(high, 0, pages, 8);
	expect_exact_log(high);
	log_stop(high->slot);
	ram_read_all(low);
	ram_read_all(high);
	expect_leaves(vm, PAGES_IN_2M, 2, 0);
}

static void read_only_slot(const struct test_case *test)
{
	struct ram *ram =
		ram_add(vm_create(1, test->log_mode), RAM_GPA,
			memory_map(PAGES * SIZE_4K, test->backing), PAGES, KVM_MEM_READONLY);
	struct mmio_device *device = &ram->vm->vcpus->mmio;

	ram_fill_from_host(ram);
	expect_equal(ram_read_all(ram), BLOCKS);
	ram_start_log(ram);
	log_stop(ram->slot);
	expect_leaves(ram->vm, 0, BLOCKS, 0);

	device->expected = true;
	vcpu_call(ram->vm->vcpus, guest_write, ram_gpa(ram, PAGES_IN_2M - 2), 4, next_seed(), 1);
	expect_equal(device->accesses, 4);
	expect_equal(ram_read_all(ram), 0);
}

/* Unlike a read-only slot, this is split and merged; and the host never granted writing. */
static void read_only_memory(const struct test_case *test)
{
	struct ram *ram = ram_create(test, PAGES);

	ram_fill_from_host(ram);
	must(mprotect(ram_host(ram, 0), PAGES * SIZE_4K, PROT_READ));
	expect_equal(ram_read_all(ram), BLOCKS);
	ram_start_log(ram);
	expect_leaves(ram->vm, test->lazy_split ? 0 : PAGES, test->lazy_split ? BLOCKS : 0, 0);
	log_stop(ram->slot);
	expect_equal(ram_read_all(ram), options.slat || test->lazy_split ? 0 : BLOCKS);
	expect_leaves(ram->vm, 0, BLOCKS, 0);

	for (size_t page = 0; page < PAGES; page += PAGES_IN_2M)
		expect_equal(vcpu_try_call(ram->vm->vcpus, guest_write, ram_gpa(ram, page), 1,
					   next_seed(), 1),
			     EFAULT);
	ram_read_all(ram);
}

const struct test_case merge_cases[] = {
	{ "merge/thp", after_a_log, THP },
	{ "merge/thp-lazy", after_a_log, THP, LAZY },
	{ "merge/hugetlb-manual", after_a_log, HUGETLB, MANUAL },
	{ "merge/ring", after_a_log, RING },
	{ "merge/initially-set", after_a_log, INITIALLY_SET },
	{ "merge/initially-set-lazy", after_a_log, INITIALLY_SET, LAZY },
	{ "merge/initially-set-half-cleared", half_cleared, INITIALLY_SET },
	{ "merge/partly-populated", partly_populated, THP },
	{ "merge/1g", giant_page, GIANT },
	{ "merge/1g-lazy", giant_page, GIANT, LAZY },
	{ "merge/1g-split-again-by-fetches", giant_page_split_again, GIANT, NX_RULE, SLAT_ONLY },
	{ "merge/nx-rule", merged_leaves_are_not_executable, NX_RULE },
	{ "merge/nx-rule-tables-made-by-fetches", tables_made_by_fetches, NX_RULE },
	{ "merge/not-if-host-page-was-split", host_page_was_split, THP },
	{ "merge/not-if-memory-is-misaligned", misaligned_memory, THP },
	{ "merge/not-across-slots", block_shared_by_two_slots, THP },
	{ "merge/read-only-slot", read_only_slot, THP },
	{ "merge/read-only-memory", read_only_memory, THP },
	{ "merge/read-only-memory-lazy", read_only_memory, THP, LAZY },
	{},
};
