/* SPDX-License-Identifier: GPL-2.0-only */
/* Walking the root that a vCPU has loaded. Lockless. */
#ifndef SLAT_KVM_WALK_H
#define SLAT_KVM_WALK_H

#include "table.h"

/* Starts from the vCPU and from constants, and so does not wait for the root's header to load. */
SLAT_INLINE struct slat_place slat_kvm_descend(struct kvm_vcpu *vcpu, gfn_t gfn, unsigned int floor)
{
	const struct slat_plain_view view = {
		.root_entries = __va(vcpu->arch.mmu->root.hpa),
		.levels = vcpu->arch.mmu->root_role.level,
		.table_mask = SLAT_KVM_TABLE_MASK,
		.table_value = SPTE_MMU_PRESENT_MASK,
		.address_mask = SPTE_BASE_ADDR_MASK,
		.table_offset = PAGE_OFFSET,
	};

	return slat_descend_plain(view, gfn << PAGE_SHIFT, floor);
}

static inline bool slat_kvm_is_beyond_root(struct kvm_vcpu *vcpu, gfn_t gfn)
{
	return gfn >> (SPTE_LEVEL_BITS * vcpu->arch.mmu->root_role.level) != 0;
}

#endif
