// SPDX-License-Identifier: MIT
/* The guest comes to memory that the host has, and that KVM has not mapped or no longer maps. */
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "harness/sysfs.h"
#include "support/slots.h"
#include "workload.h"

#define BYTES (WORKLOAD_PAGES * SIZE_4K)
#define NUMA_BALANCING "/proc/sys/kernel/numa_balancing"

static void map_file_over(const struct ram *ram, int fd, int sharing)
{
	void *host = ram_host(ram, 0);

	expect(mmap(host, BYTES, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, fd, 0) == host);
	must(madvise(host, BYTES, MADV_NOHUGEPAGE));
}

/* A new mapping of a snapshot that is in the page cache. @sharing is MAP_SHARED or MAP_PRIVATE. */
static struct ram *restore(int sharing)
{
	struct ram *ram = workload_ram(WORKLOAD_PAGES, BACKING_SMALL, LOG_BITMAP);
	int snapshot = must(memfd_create("snapshot", 0));

	must(ftruncate(snapshot, BYTES));
	map_file_over(ram, snapshot, MAP_SHARED);
	ram_fill_from_host(ram);
	map_file_over(ram, snapshot, sharing);
	return ram;
}

static void measure_reading(struct ram *ram)
{
	phase_begin();
	ram_read_all(ram);
	phase_end();
}

static void measure_writing(struct ram *ram)
{
	phase_begin();
	ram_write_all(ram);
	phase_end();
	ram_read_all(ram);
}

static void restore_resident(void)
{
	struct ram *ram = restore(MAP_PRIVATE);

	must(madvise(ram_host(ram, 0), BYTES, MADV_POPULATE_READ));
	measure_reading(ram);
}

static void restore_cached(void)
{
	measure_reading(restore(MAP_PRIVATE));
}

static void restore_copy(void)
{
	struct ram *ram = restore(MAP_PRIVATE);

	ram_read_all(ram);
	measure_writing(ram);
}

static void restore_shared(void)
{
	struct ram *ram = restore(MAP_SHARED);

	phase_begin();
	ram_read_all(ram);
	ram_write_all(ram);
	phase_end();
	ram_read_all(ram);
}

static void prefault_fresh(void)
{
	struct ram *ram = workload_ram(WORKLOAD_PAGES, BACKING_SMALL, LOG_BITMAP);

	expect_equal(ram_pre_fault(ram, 0, ram->pages), 0);
	measure_writing(ram);
}

static void delete_other_slot(void)
{
	struct ram *ram = workload_ram(WORKLOAD_PAGES, BACKING_SMALL, LOG_BITMAP);

	ram_write_all(ram);
	phase_begin();
	retire_roots(ram->vm);
	ram_read_all(ram);
	phase_end();
}

static uint64_t balancer_scans(void)
{
	char label[64];

	/* The file pads each name to its colon. */
	snprintf(label, sizeof(label), "%-45s:", "mm->numa_scan_seq");
	return sysfs_read_number("/proc/self/sched", label);
}

/* The balancer scans a process only as it uses the CPU, so this spins. */
static void let_balancer_scan_once(void)
{
	/* It passes over real-time processes. */
	must(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	sysfs_write(NUMA_BALANCING, "1");
	while (!balancer_scans())
		;
	sysfs_write(NUMA_BALANCING, "0");
}

/* The guest rests during the scan, and with one node no page moves. So the count is exact. */
static void numa_balancer(void)
{
	struct ram *ram = workload_ram(WORKLOAD_PAGES, BACKING_SMALL, LOG_BITMAP);

	ram_write_all(ram);
	phase_begin();
	let_balancer_scan_once();
	ram_read_all(ram);
	phase_end();
	/* The scan did reach the guest's memory. */
	expect(options.slat || phase_faults() >= (int64_t)ram->pages);
}

const struct workload restore_workloads[] = {
	{ "restore_resident", .run = restore_resident },
	{ "restore_cached", .run = restore_cached },
	{ "restore_copy", .run = restore_copy },
	{ "restore_shared", .run = restore_shared },
	{ "prefault_fresh", .run = prefault_fresh },
	{ "slot_delete", .run = delete_other_slot },
	{ "numa_balancer", .run = numa_balancer },
	{},
};
