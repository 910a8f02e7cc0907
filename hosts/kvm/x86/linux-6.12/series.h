/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Linux 6.12: what KVM names or does differently from other series. Each series' folder has this
 * file, series.c with the entry points of tdp_mmu.h that differ, and its own patches.
 */
#ifndef SLAT_KVM_SERIES_H
#define SLAT_KVM_SERIES_H

#include <linux/kvm_host.h>

#include "mmu.h"
#include "mmu/mmu_internal.h"
#include "mmu/spte.h"

/* make_spte()'s can_unsync, in a fault. */
#define SLAT_KVM_SYNC_IN_A_FAULT true

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the name of a file. */
#define SLAT_KVM_CPUID_HEADER <asm/cpuid.h>
#define slat_kvm_find_hypervisor(signature) hypervisor_cpuid_base(signature, 0)

#define SLAT_KVM_UNBOUND_WORKQUEUE system_unbound_wq
typedef struct rcu_gp_oldstate slat_kvm_rcu_state;

/* A bit that neither hardware nor KVM uses in a present SPTE. */
#define SLAT_KVM_SPARE_BIT BIT_ULL(55)

#define slat_kvm_trace_request(vcpu, fault) trace_kvm_mmu_spte_requested(fault)

static inline u64 slat_kvm_execute_mask(void)
{
	return shadow_x_mask;
}

static inline bool slat_kvm_has_ad_bits(void)
{
	return kvm_ad_enabled();
}

static inline bool slat_kvm_has_pml(struct kvm *kvm)
{
	return kvm_x86_ops.cpu_dirty_log_size;
}

/* PML would log a nested guest's addresses, so its roots log by write-protection. */
static inline bool slat_kvm_root_logs_by_faults(struct kvm *kvm, struct kvm_mmu_page *root)
{
	return kvm_mmu_page_ad_need_write_protect(root);
}

static inline bool slat_kvm_has_guest_memfd(const struct kvm_memory_slot *slot)
{
	return kvm_slot_can_be_private(slot);
}

/* The largest level, up to @limit, that the memslot and the host's page allow. */
static inline int slat_kvm_max_level(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn,
				     int limit)
{
	return kvm_mmu_max_mapping_level(kvm, slot, gfn, limit);
}

/* NULL if the pfn has no struct page that tells its node. */
static inline struct page *slat_kvm_page_of(kvm_pfn_t pfn)
{
	return kvm_pfn_to_refcounted_page(pfn);
}

/* Linux learns that pages were written and accessed when their SPTEs are zapped. */
static inline void slat_kvm_mark_pages(const u64 *sptes, u64 dirty, u64 accessed)
{
	/* Mostly all are both, which takes one pass and no search for bits. */
	if (!~(dirty & accessed)) {
#pragma GCC unroll 4
		for (unsigned int i = 0; i < BITS_PER_LONG; i++) {
			const kvm_pfn_t pfn = spte_to_pfn(READ_ONCE(sptes[i]));

			kvm_set_pfn_dirty(pfn);
			kvm_set_pfn_accessed(pfn);
		}
		return;
	}
	for (; dirty; dirty &= dirty - 1)
		kvm_set_pfn_dirty(spte_to_pfn(READ_ONCE(sptes[__ffs(dirty)])));
	for (; accessed; accessed &= accessed - 1) {
		const u64 spte = READ_ONCE(sptes[__ffs(accessed)]);

		/* Without A/D bits, a leaf that was mapped ahead only looks young. */
		if (kvm_ad_enabled() || !(spte & SLAT_KVM_SPARE_BIT))
			kvm_set_pfn_accessed(spte_to_pfn(spte));
	}
}

/* Around kvm_rmap_age_gfn_range(), which needs mmu_lock here. */
static inline void slat_kvm_lock_rmaps(struct kvm *kvm)
{
	write_lock(&kvm->mmu_lock);
}

static inline void slat_kvm_unlock_rmaps(struct kvm *kvm)
{
	write_unlock(&kvm->mmu_lock);
}

/* What only this series' patches call */

/* kvm_rmap_age_gfn_range() without mmu_lock held. Takes it only if there are shadow pages. */
bool slat_kvm_age_shadow_pages(struct kvm *kvm, struct kvm_gfn_range *gfns, bool test_only);

/* Under the write lock. The shadow MMU's part of nx_lpage_splits: the length of KVM's own list. */
unsigned long slat_kvm_shadow_nx_splits(struct kvm *kvm);

/* Inside SRCU, before each attempt to pre-fault @gpa. Returns 0, or what ends the ioctl. */
int slat_kvm_prepare_pre_fault(struct kvm_vcpu *vcpu, gpa_t gpa);

#endif
