/* SPDX-License-Identifier: MIT */
/* The part of shim/kvm.h that is Linux 6.12's own. */
#ifndef BENCH_SERIES_SHIM_H
#define BENCH_SERIES_SHIM_H

struct kvm_mmu {
	struct kvm_mmu_root_info root;
	union kvm_mmu_page_role root_role;
	struct rsvd_bits_validate shadow_zero_check;

	int (*page_fault)(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);
	u32 pkru_mask;
	u8 permissions[16];
};

struct kvm_vcpu_arch {
	struct kvm_mmu *mmu;
	struct kvm_mmu root_mmu, guest_mmu, nested_mmu;
	struct kvm_mmu_memory_cache mmu_shadow_page_cache, mmu_page_header_cache;
	u32 pkru;
};

typedef struct list_head nx_huge_page_lists;

extern bool tdp_enabled, eager_page_split;

#define EXPORT_SYMBOL_GPL(symbol)
#define my_zero_pfn(address) ZERO_PFN
#define kvm_pfn_to_refcounted_page(frame) ((struct page *)NULL)
#define kvm_slot_can_be_private(slot) ((bool)((slot)->flags & KVM_MEM_GUEST_MEMFD))

/* These only count. */
void kvm_set_pfn_dirty(kvm_pfn_t frame);
void kvm_set_pfn_accessed(kvm_pfn_t frame);

/* This series' names for what the sides call. */
#define alloc_root(vcpu) BUG_ON(kvm_tdp_mmu_alloc_root(vcpu))
#define invalidate_roots kvm_tdp_mmu_invalidate_all_roots
#define zap_invalidated_roots kvm_tdp_mmu_zap_invalidated_roots
#define recover_huge_pages kvm_tdp_mmu_zap_collapsible_sptes

#endif
