/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's entries, described to the engine. make_spte() still makes the leaves of faults. */
#include "table.h"

struct slat_format slat_kvm_format(union kvm_mmu_page_role role)
{
	return (struct slat_format){
		SLAT_PLAIN_GEOMETRY(role.level),

		.present = SPTE_MMU_PRESENT_MASK,
		.table_mask = SLAT_KVM_TABLE_MASK,
		.table_value = SPTE_MMU_PRESENT_MASK,
		.empty = SHADOW_NONPRESENT_VALUE,
		.frozen = FROZEN_SPTE,
		.address_mask = SPTE_BASE_ADDR_MASK,
		.table_bits = make_nonleaf_spte(__va(0), !kvm_ad_enabled()),
		.huge_bits = PT_PAGE_SIZE_MASK,

		.inverted = shadow_nx_mask,
		/* The same bit is EPT's read permission. */
		.read = PT_PRESENT_MASK,
		.write = PT_WRITABLE_MASK,
		.execute = shadow_x_mask | shadow_nx_mask,
		.accessed = shadow_accessed_mask,
		.dirty = kvm_ad_enabled() ? shadow_dirty_mask : PT_WRITABLE_MASK,
		.may_write = shadow_host_writable_mask,
		.fast_write = shadow_mmu_writable_mask,
		/*
		 * make_spte() makes every writable leaf dirty, so Linux hears of its page in any
		 * case. It cannot write the page back or free it before it has the leaf removed, so
		 * once at that point is enough, and each round of a log is spared a write to every
		 * struct page.
		 */
		.ever_dirty = shadow_host_writable_mask,
		.hidden_shift = SHADOW_ACC_TRACK_SAVED_BITS_SHIFT,

		.hardware_sets_dirty = kvm_ad_enabled(),
	};
}
