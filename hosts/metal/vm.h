/* SPDX-License-Identifier: MIT */
/* The one VM: slat on a block of memory, wired to this machine and to memory.c. */
#ifndef METAL_VM_H
#define METAL_VM_H

#include <slat/block.h>

#include "arch/arch.h"

/* To slat, a thread beside those of the two CPUs. A step can hold the lock in its name. */
#define BYSTANDER CPUS

struct vm {
	struct machine machine;
	const struct slat_format *format;
	struct slat_block *block;
	/* Where the guest's RAM goes: the last GiB that it can address. */
	struct slat_range ram;
	/* The test of the test. */
	bool omit_flushes;
};

extern struct vm vm;

/* Makes the VM, with the guest's code and variables in it. */
void vm_create(struct machine machine);

struct slat_slot *vm_add_slot(struct slat_range range, struct slat_hva hva, unsigned int flags);

static inline struct slat_agent *vm_agent(size_t cpu)
{
	return slat_block_agent(vm.block, cpu);
}

static inline const struct slat_tree *vm_tree(void)
{
	return slat_vm_tree(slat_block_vm(vm.block));
}

static inline uint64_t page_bytes(unsigned int level)
{
	return slat_format_span(vm.format, level);
}

static inline bool hardware_sets_accessed(void)
{
	return !(vm.machine.format.flags & SLAT_FORMAT_NO_AD);
}

static inline bool hardware_sets_dirty(void)
{
	return hardware_sets_accessed() && !(vm.machine.format.flags & SLAT_FORMAT_NO_DIRTY);
}

#endif
