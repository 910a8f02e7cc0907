/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * NX recovery of slat's tables, under the read lock. It runs in KVM's worker, a thread of the VM's
 * process, which therefore keeps the host's page tables alive while they are walked.
 */
#include "recovery.h"

#include <linux/moduleparam.h>

#include "../call.h"
#include "../merge.h"

#include "tree/marks.h"

static bool __read_mostly recover_in_place = true;
module_param_named(nx_huge_pages_recover_in_place, recover_in_place, bool, 0644);

/*
 * A change to a slot waits for the pass's SRCU section before it protects or unmaps anything. So a
 * log that starts after this look-up finds the merged leaf, flushed, as it finds any huge leaf.
 */
static enum slat_merge_verdict judge(void *caller, struct slat_gpa start, unsigned int engine_level)
{
	const struct slat_kvm_call *call = caller;
	struct kvm *kvm = call->kvm;
	int level = slat_kvm_level(engine_level);
	gfn_t gfn = start.value >> PAGE_SHIFT;
	const struct kvm_memory_slot *slot =
		__gfn_to_memslot(__kvm_memslots(kvm, kvm_mmu_page_as_id(call->root)), gfn);

	if (!slot)
		return SLAT_MERGE_KEEP;
	/* During an invalidation the host's level means nothing, so the mark must stay. */
	if ((slot->flags & KVM_MEMSLOT_INVALID) || kvm_slot_dirty_track_enabled(slot) ||
	    slat_kvm_is_being_invalidated(kvm, gfn, level))
		return SLAT_MERGE_LATER;
	return slat_kvm_judge_block(kvm, slot, gfn, level);
}

/* Trees without marked tables get their pass too, because the back-off tells time in passes. */
void slat_kvm_recover_nx_huge_pages(struct kvm *kvm, unsigned int ratio)
{
	unsigned int flags = READ_ONCE(recover_in_place)
				     ? 0
				     : SLAT_RECOVER_BY_DROPPING | SLAT_RECOVER_NO_BACKOFF;
	struct slat_kvm_call call;
	int section;

	if (!tdp_mmu_enabled || !ratio)
		return;

	section = srcu_read_lock(&kvm->srcu);
	read_lock(&kvm->mmu_lock);
	slat_kvm_begin(&call, kvm, true);
	while (slat_kvm_next_root(&call, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_LIVE_ROOTS)) {
		enum slat_result result = slat_recover(&call.worker, ratio, judge, flags, NULL);

		if (result != SLAT_RETIRED)
			slat_kvm_expect_ok(&call, result);
	}
	slat_kvm_end(&call);
	read_unlock(&kvm->mmu_lock);
	srcu_read_unlock(&kvm->srcu, section);
}

/* A retired root's marks count until it is torn down. */
unsigned long slat_kvm_shadow_nx_splits(struct kvm *kvm)
{
	unsigned long splits = kvm->stat.nx_lpage_splits;
	struct slat_kvm_call call;

	if (!tdp_mmu_enabled)
		return splits;

	slat_kvm_begin(&call, kvm, false);
	while (slat_kvm_next_root(&call, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_ALL_ROOTS))
		splits -= slat_marked_tables(call.worker.tree);
	slat_kvm_end(&call);
	return splits;
}
