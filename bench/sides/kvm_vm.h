/* SPDX-License-Identifier: MIT */
/* A VM as the rest of KVM makes it for the MMU. Compiled twice, as kvm.c is. */
#ifndef BENCH_SIDES_KVM_VM_H
#define BENCH_SIDES_KVM_VM_H

#include "shim/kvm.h"
#include "sides/side.h"

#include "mmu.h"
#include "mmu_internal.h"
#include "spte.h"
#include "tdp_mmu.h"

struct vm {
	struct kvm kvm;
	struct kvm_vcpu vcpus[VCPUS];
	struct mm_struct mm;
};

static inline struct kvm_memory_slot *slot_of(struct vm *vm)
{
	return &vm->kvm.memslots.only;
}

#if IS_STOCK
static inline void top_up_caches(struct kvm_vcpu *vcpu)
{
	BUG_ON(kvm_mmu_topup_memory_cache(&vcpu->arch.mmu_shadow_page_cache, PT64_ROOT_MAX_LEVEL));
	BUG_ON(kvm_mmu_topup_memory_cache(&vcpu->arch.mmu_page_header_cache, PT64_ROOT_MAX_LEVEL));
}
#endif

/* As in struct side. */
struct vm *vm_create(u64 pages, bool name_pages);
struct vm *vm_create_resident(u64 pages);
struct vm *vm_create_on(const struct host_cpu *cpu, u64 pages);
void vm_destroy(struct vm *vm);
u64 vm_root(struct vm *vm);
struct census vm_census(struct vm *vm);

#endif
