/* SPDX-License-Identifier: GPL-2.0-only */
/* What the patches to arch/x86/kvm call, and what they provide. KVM's own files include this. */
#ifndef SLAT_KVM_X86_HOOKS_H
#define SLAT_KVM_X86_HOOKS_H

#include "../common/hooks.h"

struct kvm_page_fault;

/* Unlocked. Calls kvm_tdp_mmu_find_and_map() until it has had the tables that it needs. */
int slat_kvm_fault_with_tables(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);

/* Unlocked, in a VM with a dirty ring, before even the fast fault. */
void slat_kvm_before_ring_fault(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault);

/* A memslot's zeroed array of @count blocks of @level, with room for slat's state; or NULL. */
struct kvm_lpage_info *slat_kvm_alloc_lpage_info(int count, int level);

/* KVM's: a fault, from reading mmu_invalidate_seq to releasing the host's page. */
int kvm_tdp_mmu_find_and_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);

/* Gives the vCPU a root for its role. 0 or -ENOMEM. */
int slat_kvm_alloc_root(struct kvm_vcpu *vcpu);

/* Unlocked. slat's part of a pass of KVM's NX recovery worker. */
void slat_kvm_recover_nx_huge_pages(struct kvm *kvm, unsigned int ratio);

/*
 * Under mmu_lock. Whether the address space that @slot is not in tracks writes to any gfn in the
 * block of @level around @gfn.
 */
bool slat_kvm_is_tracked_elsewhere(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn,
				   int level);

/* KVM's own aging of its shadow pages. */
bool kvm_rmap_age_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range, bool test_only);

#endif
