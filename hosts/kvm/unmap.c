/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unmapping, under the write lock. KVM flushes after these return, outside RCU. That serves for
 * leaves; where the engine detaches tables, it flushes by itself before it reads and frees them.
 */
#include "call.h"

static bool unmap(struct kvm *kvm, int as_id, enum slat_kvm_roots which, gfn_t start, gfn_t end,
		  bool may_block, bool flush_owed)
{
	unsigned int flags =
		SLAT_UNMAP_WHOLE_LEAVES | SLAT_DEFER_FLUSH | (may_block ? 0 : SLAT_NO_YIELD);
	struct slat_kvm_call call;
	struct slat_range range;

	slat_kvm_begin(&call, kvm, false);
	call.flush_owed = flush_owed;
	while (slat_kvm_next_root(&call, as_id, which))
		if (slat_kvm_range(&call, start, end, &range))
			slat_kvm_expect_ok(&call, slat_unmap(&call.worker, &range, flags));
	return slat_kvm_end(&call);
}

/* Retired roots too: their teardown would report on pages that the host has freed by then. */
bool kvm_tdp_mmu_unmap_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range, bool flush)
{
	return unmap(kvm, range->slot->as_id, SLAT_KVM_ALL_ROOTS, range->start, range->end,
		     range->may_block, flush);
}

bool kvm_tdp_mmu_zap_leafs(struct kvm *kvm, gfn_t start, gfn_t end, bool flush)
{
	return unmap(kvm, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_LIVE_ROOTS, start, end, true, flush);
}

/* No vCPU will run again, so a flush that is left over does not matter. */
void kvm_tdp_mmu_zap_all(struct kvm *kvm)
{
	unmap(kvm, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_ALL_ROOTS, 0, ~(gfn_t)0, true, false);
}
