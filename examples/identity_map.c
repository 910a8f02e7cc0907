/* SPDX-License-Identifier: MIT */
/*
 * The simplest use on bare metal: a tree alone, with no lock, no grace periods and no heap. It maps
 * RAM and a UART at their own addresses, then makes one page read-only and restores it.
 *
 * hosts/metal supplies the boot code. Run it with: hosts/metal/run --example arm64
 */
#include <slat/tree.h>

#include "arch/arch.h"
#include "runtime/console.h"
#include "runtime/layout.h"

#define PAGE (4 * KIB)
/* A root is up to 16 pages, and is the first thing that a tree asks for. */
#define ROOT_PAGES 16U
#define TABLES 8U

/* The host: a fixed pool, from which nothing is ever freed. */

static _Alignas(ROOT_PAGES *PAGE) uint64_t pool[ROOT_PAGES + TABLES][PAGE / sizeof(uint64_t)];
static struct slat_table headers[ROOT_PAGES + TABLES];

static void *alloc(void *context, size_t bytes)
{
	static _Alignas(64) char heap[8 * KIB];
	static size_t used;
	const size_t start = used;

	used += (bytes + 63) / 64 * 64;
	return used <= sizeof(heap) ? heap + start : NULL;
}

static struct slat_table *alloc_table(void *context, size_t bytes, int *node)
{
	static size_t used;
	const size_t first = used;

	used += bytes / PAGE;
	if (used > ROOT_PAGES + TABLES)
		return NULL;
	headers[first].entries = pool[first];
	return &headers[first];
}

static struct slat_table *find_table(void *context, struct slat_hpa address)
{
	return &headers[(address.value - (uintptr_t)pool) / PAGE];
}

static void keep(void *context, void *memory, size_t bytes)
{
}

static void keep_table(void *context, struct slat_table *table, size_t bytes)
{
}

/* On RISC-V slat_map() calls this too, as a hart may remember that nothing was mapped. */
static void flush(void *caller, const struct slat_flush *stale)
{
	arch_flush(stale);
}

static const struct slat_host host = {
	.size = sizeof(host),
	.alloc = alloc,
	.free = keep,
	.alloc_table = alloc_table,
	.free_table = keep_table,
	.find_table = find_table,
	.flush = flush,
};

/* The guest: it greets through the UART, and then counts. */

static _Alignas(PAGE) volatile uint64_t counter[PAGE / sizeof(uint64_t)];
static _Alignas(16) char guest_stack[KIB];

static void guest(void *argument)
{
	for (const char *letter = "hello from the guest\n"; *letter; letter++)
		*arch_uart = (uint8_t)*letter;
	for (;;) {
		counter[0]++;
		arch_guest_pause();
	}
}

/* The hypervisor */

static struct slat_worker *create_tree_and_vcpu(const struct slat_format *format)
{
	const struct slat_tree_config tree_config = { sizeof(tree_config), format, .host = &host };
	struct slat_worker_config worker_config = { .size = sizeof(worker_config) };
	struct vcpu_config vcpu = { .entry = guest, .stack_top = guest_stack + KIB };
	struct slat_worker *worker;
	struct slat_tree *tree;

	must(slat_tree_create(&tree_config, &tree));
	must(slat_cache_create(&host, PAGE, &worker_config.cache));
	must(slat_cache_fill(worker_config.cache, TABLES));
	must(slat_worker_create(tree, &worker_config, &worker));

	must(slat_format_registers(format, slat_tree_root(tree), VMID, &vcpu.registers));
	arch_create_vcpu(0, &vcpu);
	return worker;
}

static void map(struct slat_worker *worker, uintptr_t address, uint64_t bytes,
		unsigned int permissions, enum slat_memory_type type)
{
	struct slat_mapping mapping = { SLAT_RANGE(address, bytes), SLAT_HPA(address), permissions,
					type };

	must(slat_map(worker, &mapping, 0));
}

static void allow_on_counter(struct slat_worker *worker, unsigned int permissions)
{
	struct slat_range range = SLAT_RANGE((uintptr_t)counter, PAGE);

	must(slat_set_permissions(worker, &range, permissions, 0));
}

static void expect_count(uint64_t count)
{
	require(arch_run_vcpu(0).reason == EXIT_PAUSE && counter[0] == count,
		"the guest did not count to %lu", count);
	print("writable: the guest counts to %lu\n", count);
}

static void expect_write_fault(void)
{
	const struct exit exit = arch_run_vcpu(0);

	require(exit.reason == EXIT_FAULT && exit.access == SLAT_WRITE &&
			exit.gpa.value == (uintptr_t)counter,
		"the guest's write did not fault");
	print("read-only: its write faults\n");
}

void metal_main(void)
{
	const struct machine machine = arch_probe(&(struct options){ 0 });
	/* Without Svpbmt, RISC-V's entries have no type: the platform knows where devices are. */
	const enum slat_memory_type uart_type =
		machine.format.kind == SLAT_FORMAT_RISCV ? SLAT_MEMORY_NORMAL : SLAT_MEMORY_DEVICE;
	struct slat_format_storage storage;
	const struct slat_format *format;
	struct slat_worker *worker;

	must(slat_format_make(&machine.format, &storage, &format));
	worker = create_tree_and_vcpu(format);
	map(worker, (uintptr_t)ram_start, 2 * GIB, SLAT_RWX, SLAT_MEMORY_NORMAL);
	map(worker, (uintptr_t)arch_uart, PAGE, SLAT_READ | SLAT_WRITE, uart_type);
	expect_count(1);

	/* This splits a 1 GiB leaf, as far as it must. */
	allow_on_counter(worker, SLAT_READ);
	expect_write_fault();

	allow_on_counter(worker, SLAT_RWX);
	expect_count(2);
	pass();
}
