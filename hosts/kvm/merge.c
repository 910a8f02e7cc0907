/* SPDX-License-Identifier: GPL-2.0-only */
/* When dirty logging stops, huge pages come back in place, where KVM would have dropped them. */
#include "merge.h"

#include "call.h"

struct merge_call {
	struct slat_kvm_call call;
	/* Stable, and not logged: the caller holds slots_lock. */
	const struct kvm_memory_slot *slot;
};

/*
 * The read lock keeps out new invalidations and new write tracking, so the host's level holds until
 * the table is replaced. That level also covers the slot's alignment and the pages that KVM tracks.
 * A leaf that is still there has survived every invalidation, so it tells the host page truly.
 */
enum slat_merge_verdict slat_kvm_judge_block(struct kvm *kvm, const struct kvm_memory_slot *slot,
					     gfn_t gfn, int level)
{
	if (kvm_mmu_max_mapping_level(kvm, slot, gfn, level) < level)
		return SLAT_MERGE_KEEP;
	/* Only a fault learns how large a page of private memory is. */
	if (kvm_slot_can_be_private(slot) || slat_kvm_is_being_invalidated(kvm, gfn, level))
		return SLAT_MERGE_DROP;
	return SLAT_MERGE_FILL_OR_DROP;
}

static enum slat_merge_verdict judge(void *caller, struct slat_gpa start, unsigned int level)
{
	const struct merge_call *merge = container_of(caller, struct merge_call, call);

	return slat_kvm_judge_block(merge->call.kvm, merge->slot, start.value >> PAGE_SHIFT,
				    slat_kvm_level(level));
}

void kvm_tdp_mmu_zap_collapsible_sptes(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	struct merge_call merge;
	struct slat_range range;

	merge.slot = slot;
	slat_kvm_begin(&merge.call, kvm, true);
	while (slat_kvm_next_in_slot(&merge.call, slot, &range)) {
		enum slat_result result = slat_merge(&merge.call.worker, range, judge, 0);

		if (result != SLAT_RETIRED)
			slat_kvm_expect_ok(&merge.call, result);
	}
	slat_kvm_end(&merge.call);
}
