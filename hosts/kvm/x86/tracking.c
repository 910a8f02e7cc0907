/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Write tracking across the two address spaces: the ordinary one, and that of SMM.
 *
 * make_spte() treats a gfn as tracked if it is so in either, but KVM forbids huge pages only in the
 * slot where tracking began. A fill, a merge or a split makes leaves writable without make_spte(),
 * and relies on that ban. So it must hold in both.
 */
#include "arch.h"

#include "page_track.h"

/* KVM's count holds one for each tracked page, and one more if the slot's layout is in the way. */
static bool has_tracked_page(const struct kvm_memory_slot *slot, gfn_t start, int level)
{
	const gfn_t pages = KVM_PAGES_PER_HPAGE(level);
	const struct kvm_lpage_info *blocks = slot->arch.lpage_info[level - PG_LEVEL_2M];
	const bool is_ragged =
		start < slot->base_gfn || start + pages > slot->base_gfn + slot->npages;
	const bool is_misaligned = (slot->base_gfn ^ (slot->userspace_addr >> PAGE_SHIFT)) % pages;

	return blocks[gfn_to_index(start, slot->base_gfn, level)].disallow_lpage >
	       (is_ragged || is_misaligned);
}

bool slat_kvm_is_tracked_elsewhere(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn,
				   int level)
{
	const gfn_t start = gfn & ~(KVM_PAGES_PER_HPAGE(level) - 1);
	struct kvm_memslot_iter other;

	if (!tdp_mmu_enabled || kvm_arch_nr_memslot_as_ids(kvm) == 1 ||
	    !kvm_page_track_write_tracking_enabled(kvm))
		return false;

	kvm_for_each_memslot_in_gfn_range(&other, __kvm_memslots(kvm, !slot->as_id), start,
					  start + KVM_PAGES_PER_HPAGE(level))
	{
		if (has_tracked_page(other.slot, start, level))
			return true;
	}
	return false;
}

bool slat_kvm_arch_may_map_ahead(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn)
{
	return !kvm_arch_has_private_mem(kvm) &&
	       !has_tracked_page(slot, gfn_round_for_level(gfn, PG_LEVEL_2M), PG_LEVEL_2M) &&
	       !slat_kvm_is_tracked_elsewhere(kvm, slot, gfn, PG_LEVEL_2M);
}
