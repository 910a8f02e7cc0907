/* SPDX-License-Identifier: GPL-2.0-only */
/* The walks of KVM's own lockless paths: MMIO, and the fast fault. */
#include "walk.h"

int kvm_tdp_mmu_get_walk(struct kvm_vcpu *vcpu, u64 addr, u64 *sptes, int *root_level)
{
	*root_level = vcpu->arch.mmu->root_role.level;
	if (slat_kvm_is_beyond_root(vcpu, addr >> PAGE_SHIFT))
		return -1;
	return slat_kvm_level(slat_record_descent(slat_kvm_tree(slat_kvm_loaded_root(vcpu)), addr,
						  &sptes[PG_LEVEL_4K]));
}

u64 *kvm_tdp_mmu_fast_pf_get_last_sptep(struct kvm_vcpu *vcpu, gfn_t gfn, u64 *spte)
{
	struct slat_place place = slat_kvm_descend(vcpu, gfn, 0);

	*spte = unlikely(slat_kvm_is_beyond_root(vcpu, gfn)) ? SHADOW_NONPRESENT_VALUE
							     : place.entry;
	return place.slot;
}
