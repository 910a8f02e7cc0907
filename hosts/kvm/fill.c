/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When a fault may map the rest of a huge host page along with its own small leaf. The other leaves
 * are copies of that one: make_spte() would log each page, and overrun a dirty ring.
 */
#include "fill.h"

#include "call.h"
#include "scan.h"

#include "tree/fault.h"

/*
 * KVM has checked that no invalidation ended since it looked the page up, but for those under way
 * only that they spare this one page. The host's level also covers the slot's bounds, and the pages
 * that KVM tracks in either address space.
 */
static int fill_level(struct kvm *kvm, const struct kvm_page_fault *fault)
{
	int level = fault->req_level;

	/* Under logging KVM does not ask for the host's level. */
	if (kvm_slot_dirty_track_enabled(fault->slot) && !kvm_slot_can_be_private(fault->slot))
		level = kvm_mmu_max_mapping_level(kvm, fault->slot, fault->gfn, fault->max_level);

	while (level > fault->goal_level && slat_kvm_is_being_invalidated(kvm, fault->gfn, level))
		level--;
	return fault->is_private ? fault->goal_level : level;
}

static unsigned int log_flags(const struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	if (slat_kvm_is_scanned(kvm, slot))
		return SLAT_FAULT_LOGGED | SLAT_FAULT_BY_DIRTY_BITS;
	return kvm_slot_dirty_track_enabled(slot) ? SLAT_FAULT_LOGGED : 0;
}

void slat_kvm_fill_around(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault, u64 leaf)
{
	int level = fill_level(vcpu->kvm, fault);
	struct slat_kvm_call call;
	struct slat_place place;

	if (level <= fault->goal_level)
		return;

	place = (struct slat_place){ NULL, leaf, fault->gfn << PAGE_SHIFT,
				     slat_kvm_engine_level(fault->goal_level) };
	slat_kvm_begin(&call, vcpu->kvm, true);
	slat_kvm_enter_root(&call, slat_kvm_loaded_root(vcpu));
	slat_fill_around(&call.worker, &place, slat_kvm_engine_level(level),
			 log_flags(vcpu->kvm, fault->slot));
	slat_kvm_end(&call);
}
