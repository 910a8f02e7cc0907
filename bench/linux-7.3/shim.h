/* SPDX-License-Identifier: MIT */
/* The part of shim/kvm.h that is Linux 7.3's own. */
#ifndef BENCH_SERIES_SHIM_H
#define BENCH_SERIES_SHIM_H

struct kvm_pagewalk {
	struct kvm_page_format fmt;
};

struct kvm_mmu {
	struct kvm_mmu_root_info root;
	hpa_t mirror_root_hpa;
	union kvm_mmu_page_role root_role;
	struct kvm_page_format fmt;

	int (*page_fault)(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault);
};

struct kvm_vcpu_arch {
	struct kvm_mmu *mmu;
	struct kvm_mmu root_mmu, guest_mmu;
	struct kvm_pagewalk ngpa_walk;
	struct kvm_mmu_memory_cache mmu_shadow_page_cache, mmu_page_header_cache;
	struct kvm_mmu_memory_cache mmu_external_spt_cache;
	u32 pkru;
};

typedef struct {
	struct list_head pages;
	u64 nr_pages;
} nx_huge_page_lists[KVM_NR_MMU_TYPES];

#define EXPORT_SYMBOL_FOR_KVM_INTERNAL(symbol)
#define __context_unsafe(comment)
#define rcu_gp_seq rcu_gp_oldstate
#define zero_pfn(address) ZERO_PFN
#define pfn_to_online_page(frame) ((struct page *)NULL)
#define kvm_slot_has_gmem(slot) ((bool)((slot)->flags & KVM_MEM_GUEST_MEMFD))
#define kvm_memslot_is_gmem_only kvm_slot_has_gmem
#define kvm_gmem_max_mapping_level(kvm, fault, slot, gfn, is_private) PG_LEVEL_4K
#define kvm_flush_remote_tlbs_memslot(kvm, slot)                                                   \
	kvm_flush_remote_tlbs_range(kvm, (slot)->base_gfn, (slot)->npages)

/* KVM only uses guard(rcu)(). */
static inline void leave_rcu_scope(const int *unused)
{
	(void)unused;
	rcu_read_unlock();
}

#define guard(kind) __attribute__((cleanup(leave_rcu_scope))) const int scope = ENTER_RCU_SCOPE
#define ENTER_RCU_SCOPE() (rcu_read_lock(), 0)

/* The CPU needs no mitigation for MMIO, and the VM is neither nested nor TDX's. */
#define cpu_feature_enabled(feature) false
#define kvm_make_all_cpus_request(kvm, request) BUG()
#define KVM_X86_TDX_VM 5
#define kvm_nested_call(operation) vendor_##operation
#define vendor_translate_nested_gpa(...) (BUG(), 0)
#define vendor_set_external_spte(...) (BUG(), 0)
#define vendor_free_external_spt(...) BUG()

/* Nothing here runs short of memory, so the shrinker is never started. */
#define shrinker_alloc(flags, name) (BUG(), NULL)
#define shrinker_register(shrinker) BUG()
#define shrinker_free(shrinker) BUG()

/* This series' names for what the sides call. */
#define alloc_root(vcpu) kvm_tdp_mmu_alloc_root(vcpu, false)
#define invalidate_roots(kvm) kvm_tdp_mmu_invalidate_roots(kvm, KVM_DIRECT_ROOTS)
#define zap_invalidated_roots(kvm) kvm_tdp_mmu_zap_invalidated_roots(kvm, true)
#define recover_huge_pages kvm_tdp_mmu_recover_huge_pages

#endif
