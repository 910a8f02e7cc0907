/* SPDX-License-Identifier: GPL-2.0-only */
/* What tables.patch calls, and what it provides. KVM's own files include this. */
#ifndef SLAT_KVM_CACHES_H
#define SLAT_KVM_CACHES_H

#include <linux/kvm_host.h>

struct kvm_page_fault;
struct shrinker;

/* The size of a vCPU that has slat's state behind the vendor's @bytes. */
unsigned int slat_kvm_extend_vcpu(unsigned int bytes);
/* kvm_arch_alloc_vm(), likewise. */
struct kvm *slat_kvm_alloc_vm(void);

/* These begin and end the shrinker's visits. A VM outlives its vCPUs. */
void slat_kvm_add_vm(struct kvm *kvm);
void slat_kvm_remove_vm(struct kvm *kvm);
void slat_kvm_add_vcpu(struct kvm_vcpu *vcpu);
void slat_kvm_remove_vcpu(struct kvm_vcpu *vcpu);

/* Before it is registered: makes KVM's shrinker free idle tables, and zap nothing. */
void slat_kvm_take_over_shrinker(struct shrinker *kvm_shrinker);

/*
 * As a range's attributes, where no real ones are wanted: kvm_tdp_mmu_unmap_gfn_range() does
 * nothing, because slat_kvm_unmap_hva_range() follows under the same hold of mmu_lock.
 */
#define SLAT_KVM_UNMAP_BY_HVA (~0UL)

/* Unmaps the host range from every memslot and root. Returns whether KVM must flush. */
bool slat_kvm_unmap_hva_range(struct kvm *kvm, unsigned long start, unsigned long end,
			      bool may_block, bool flush);

void slat_kvm_create_debugfs(struct kvm *kvm);

/* Unlocked. Calls kvm_tdp_mmu_find_and_map() until it has had the tables that it needs. */
int slat_kvm_fault_with_tables(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);

/* KVM's: a fault, from reading the invalidation sequence to releasing the host's page. */
int kvm_tdp_mmu_find_and_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);

#endif
