// SPDX-License-Identifier: MIT
/*
 * The storm's own guests: one VM after another on the same memory, each under every force at once,
 * and migrated all the while. lab/storm/job starts this in the lab.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counts.h"
#include "fail.h"
#include "force.h"
#include "l2.h"
#include "shortage.h"
#include "support/files.h"
#include "support/neighbours.h"
#include "support/precopy.h"
#include "support/slots.h"

#define USAGE "usage: storm SEED FILE-THAT-ENDS-IT | storm --control lost-dirty-bit|stale-page"
#define MAX_PAUSE_MICROSECONDS 400000
/* Only a VM that is stuck lives this long. */
#define LIFE_TIMEOUT_SECONDS 600
#define DAMAGED_PAGE 2
#define CONTROL_MIGRATIONS 20

static const enum log_mode log_modes[] = { LOG_BITMAP, LOG_MANUAL, LOG_INITIALLY_SET };
#define LOG_MODES (sizeof(log_modes) / sizeof(log_modes[0]))

struct test_options options;

static void *create_memory(void)
{
	void *memory = memory_map(BLOCKS * SIZE_2M, BACKING_THP);

	must(madvise(memory + ANONYMOUS_BLOCK * SIZE_2M, SIZE_2M, MADV_NOHUGEPAGE));
	must(madvise(memory + ANONYMOUS_BLOCK * SIZE_2M, SIZE_2M, MADV_DONTNEED));
	memory_map_file(memory + SHARED_BLOCK * SIZE_2M, SIZE_2M, shared_memory_create(PAGES_IN_2M),
			MAP_SHARED);
	return memory;
}

/* In a new VM, a small page that is read without a fault can only have been mapped ahead. */
static void count_mapped_ahead(struct ram *ram, size_t block, enum count count)
{
	const uint64_t faults = (uint64_t)guest_reads(ram, block * PAGES_IN_2M, PAGES_IN_2M);

	if (faults < PAGES_IN_2M)
		counts[count] += PAGES_IN_2M - faults;
}

static struct precopy create_guest(void *memory, enum log_mode log_mode)
{
	struct ram *ram = ram_add(vm_create(VCPUS, log_mode), RAM_GPA, memory, PAGES, 0);
	struct precopy precopy = { .max_pause_microseconds = MAX_PAUSE_MICROSECONDS };

	ram_fill_from_host(ram);
	precopy.churn = churn_create(ram, CHURNING_VCPUS);
	add_nested_guest(precopy.churn);
	return precopy;
}

static void count_life(const struct precopy *precopy, const uint64_t *writes)
{
	const struct vm *vm = precopy->churn->ram->vm;

	counts[VMS]++;
	counts[NESTED_WRITES] += writes[0];
	for (size_t vcpu = 1; vcpu < CHURNING_VCPUS; vcpu++)
		counts[WRITES] += writes[vcpu];
	counts[RECOPIED_PAGES] += precopy->recopied;
	counts[FAULTS] += (uint64_t)vm_vcpu_stat(vm, "pf_taken");
	counts[TRACKED_WRITES] += (uint64_t)vm_stat(vm, "mmu_pte_write");
}

static void live_once(void *memory, size_t life)
{
	struct precopy precopy = create_guest(memory, log_modes[life % LOG_MODES]);
	struct ram *ram = precopy.churn->ram;
	uint64_t writes[CHURNING_VCPUS];

	if (life % 2)
		keep_roots_when_slots_go(ram->vm);
	prepare_vm_forces(ram->vm);
	count_mapped_ahead(ram, ANONYMOUS_BLOCK, ANONYMOUS_AHEAD);
	must(madvise(memory + SHARED_BLOCK * SIZE_2M, SIZE_2M, MADV_DONTNEED));
	count_mapped_ahead(ram, SHARED_BLOCK, CACHED_AHEAD);
	churn_start(precopy.churn);
	start_forces(vm_forces, ram->vm);
	while (precopy.migrations < PRECOPY_KINDS) {
		precopy_migrate(&precopy);
		counts[ram->scanned ? SCANNED_MIGRATIONS : PROTECTED_MIGRATIONS]++;
	}
	stop_forces(vm_forces);
	churn_finish(precopy.churn, writes);
	count_life(&precopy, writes);
	vm_destroy(ram->vm);
}

static void run_storm(const char *end_file)
{
	void *memory;

	prepare_host_forces();
	memory = create_memory();
	start_forces(host_forces, memory);
	start_shortage();
	for (size_t life = 0; life < LOG_MODES || access(end_file, F_OK); life++) {
		alarm(LIFE_TIMEOUT_SECONDS);
		live_once(memory, life);
	}
	stop_shortage();
	stop_forces(host_forces);
	print_counts();
}

/*
 * Does the damage that a fault in KVM would. A check must end the process once the guest has come
 * to that page.
 */
static void run_control(const char *damage)
{
	struct precopy precopy = create_guest(memory_map(PAGES * SIZE_4K, BACKING_THP), LOG_BITMAP);
	struct churn *churn = precopy.churn;

	if (!strcmp(damage, "lost-dirty-bit"))
		lose_dirty_bit(DAMAGED_PAGE);
	else if (!strcmp(damage, "stale-page"))
		(*ram_word(churn->ram, DAMAGED_PAGE))--;
	else
		refuse(USAGE);
	alarm(LIFE_TIMEOUT_SECONDS);
	churn_start(churn);
	while (churn->ledger->words[DAMAGED_PAGE] == churn->ram->words[DAMAGED_PAGE])
		usleep(MAX_PAUSE_MICROSECONDS);
	while (precopy.migrations < CONTROL_MIGRATIONS)
		precopy_migrate(&precopy);
}

int main(int argc, char **argv)
{
	const char *kvm = getenv("LAB_KVM");

	if (argc != 3)
		refuse(USAGE);
	if (!kvm)
		refuse("this reconfigures KVM and the kernel, so it runs only in the lab");
	options.slat = !strcmp(kvm, "slat");
	if (!strcmp(argv[1], "--control")) {
		run_control(argv[2]);
	} else {
		options.seed = strtoull(argv[1], NULL, 10);
		run_storm(argv[2]);
	}
	finish();
}
