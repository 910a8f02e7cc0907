/* SPDX-License-Identifier: MIT */
/*
 * The whole fault call, on hosts/posix as it ships: the lockless attempt, the slot and host
 * look-ups, its lock and its allocator. It can only fault, and take a scanned log.
 */
#include <stdlib.h>

#include <slat/posix.h>

#include "fail.h"
#include "shim/memory.h"
#include "sides/expect_ok.h"
#include "sides/side.h"

struct vm {
	struct slat_posix *posix;
	struct slat_posix_thread *vcpus[VCPUS];
	struct slat_slot *slot;
};

static struct vm *create_with(uint64_t pages, unsigned int tree_flags)
{
	const struct slat_posix_config config = { .size = sizeof(config),
						  .tree_flags = tree_flags };
	const struct slat_slot_config memory = {
		.size = sizeof(memory),
		.range = SLAT_RANGE(0, pages << PAGE_SHIFT),
		.hva = SLAT_HVA(FIRST_FRAME << PAGE_SHIFT),
	};
	struct vm *vm = allocate_or_fail(1, sizeof(*vm));

	expect_ok(slat_posix_create(&config, &vm->posix), "slat_posix_create");
	for (unsigned int i = 0; i < VCPUS; i++)
		expect_ok(slat_posix_attach(vm->posix, &vm->vcpus[i]), "slat_posix_attach");
	expect_ok(slat_slot_add(slat_posix_agent(vm->vcpus[0]), &memory, &vm->slot),
		  "slat_slot_add");
	return vm;
}

/* On this host, plain memory is always resident. */
static struct vm *create(uint64_t pages, bool name_pages)
{
	(void)name_pages;
	return create_with(pages, SLAT_TREE_NO_FAULT_AROUND);
}

static struct vm *create_resident(uint64_t pages)
{
	return create_with(pages, 0);
}

static void destroy(struct vm *vm)
{
	for (unsigned int i = 0; i < VCPUS; i++)
		slat_posix_detach(vm->vcpus[i]);
	expect_ok(slat_posix_destroy(vm->posix), "slat_posix_destroy");
	free(vm);
}

static uint64_t root(struct vm *vm)
{
	return slat_tree_root(slat_vm_tree(slat_posix_vm(vm->posix))).value;
}

static const void *table_at(uint64_t address)
{
	return (const void *)address;
}

static struct census census(struct vm *vm)
{
	struct slat_vm_stats stats = { .size = sizeof(stats) };
	const int64_t *leaves = stats.counts.leaves;

	expect_ok(slat_vm_stats(slat_posix_vm(vm->posix), &stats), "slat_vm_stats");
	return (struct census){ { leaves[0], leaves[1], leaves[2] }, stats.counts.tables };
}

static void fault(struct vm *vm, unsigned int vcpu, uint64_t first, uint64_t pages,
		  enum leaf_size size)
{
	struct slat_agent *agent = slat_posix_agent(vm->vcpus[vcpu]);

	for (uint64_t page = first; page < first + pages; page += pages_in(size))
		expect_ok(slat_vm_fault(agent, SLAT_GPA(page << PAGE_SHIFT), SLAT_WRITE),
			  "slat_vm_fault");
}

static void sweep(struct vm *vm, uint64_t pages)
{
	for (uint64_t page = 0; page < pages; page = (uint64_t)census(vm).leaves[LEAF_4K])
		fault(vm, 0, page, 1, LEAF_4K);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other sides write to it. */
static void start_scanning(struct vm *vm, uint64_t *log)
{
	(void)log;
	expect_ok(slat_log_start(slat_posix_agent(vm->vcpus[0]), vm->slot, SLAT_LOG_SCAN),
		  "slat_log_start");
}

static void take(struct vm *vm, uint64_t *log)
{
	uint64_t pages[1024];
	const size_t room = sizeof(pages) / sizeof(pages[0]);

	for (size_t first = 0, count = room; count == room;
	     first = count ? pages[count - 1] + 1 : 0) {
		expect_ok(slat_log_take(slat_posix_agent(vm->vcpus[0]), vm->slot, first, pages,
					&count),
			  "slat_log_take");
		for (size_t i = 0; i < count; i++)
			log[pages[i] / 64] |= 1UL << pages[i] % 64;
	}
}

const struct side vm_side = {
	.name = "library",
	.create = create,
	.destroy = destroy,
	.root = root,
	.table_at = table_at,
	.census = census,
	.fault = fault,
	.create_resident = create_resident,
	.sweep = sweep,
	.harvest = take,
	.start_scanning = start_scanning,
	.scan = take,
};
