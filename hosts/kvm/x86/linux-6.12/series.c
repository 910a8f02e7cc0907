/* SPDX-License-Identifier: GPL-2.0-only */
/* The entry points of tdp_mmu.h that are Linux 6.12's own, and the hooks of its patches. */
#include "call.h"

int kvm_tdp_mmu_alloc_root(struct kvm_vcpu *vcpu)
{
	return slat_kvm_alloc_root(vcpu);
}

void kvm_tdp_mmu_invalidate_all_roots(struct kvm *kvm)
{
	slat_kvm_invalidate_roots(kvm);
}

void kvm_tdp_mmu_zap_invalidated_roots(struct kvm *kvm)
{
	slat_kvm_zap_invalid_roots(kvm);
}

void kvm_tdp_mmu_zap_collapsible_sptes(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	slat_kvm_merge_slot(kvm, slot);
}

bool kvm_tdp_mmu_clear_dirty_slot(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	return slat_kvm_start_pml(kvm, slot);
}

bool slat_kvm_age_shadow_pages(struct kvm *kvm, struct kvm_gfn_range *gfns, bool test_only)
{
	bool young;

	if (!slat_kvm_has_shadow_pages(kvm))
		return false;
	slat_kvm_lock_rmaps(kvm);
	young = kvm_rmap_age_gfn_range(kvm, gfns, test_only);
	slat_kvm_unlock_rmaps(kvm);
	return young;
}

/* An invalid root's split pages count until it is torn down. */
unsigned long slat_kvm_shadow_nx_splits(struct kvm *kvm)
{
	unsigned long splits = kvm->stat.nx_lpage_splits;
	struct slat_kvm_call call;

	if (!tdp_mmu_enabled)
		return splits;

	slat_kvm_begin(&call, kvm, false);
	while (slat_kvm_next_root(&call, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_ALL_ROOTS))
		splits -= slat_tree_nx_tables(call.tree);
	slat_kvm_end(&call);
	return splits;
}

/*
 * A fault that must be retried counts on the way back into the guest, which leaves SRCU and serves
 * the vCPU's requests. Pre-faulting retries in a loop that does neither, and so would never end.
 */
int slat_kvm_prepare_pre_fault(struct kvm_vcpu *vcpu, gpa_t gpa)
{
	const struct kvm_memory_slot *slot = kvm_vcpu_gfn_to_memslot(vcpu, gpa_to_gfn(gpa));

	/* Whoever is deleting or moving the memslot waits for our SRCU section to end. */
	if (slot && (slot->flags & KVM_MEMSLOT_INVALID))
		return -EAGAIN;

	/* Nothing can be mapped in an invalid root. */
	if (kvm_check_request(KVM_REQ_MMU_FREE_OBSOLETE_ROOTS, vcpu))
		kvm_mmu_free_obsolete_roots(vcpu);
	return kvm_mmu_reload(vcpu);
}
