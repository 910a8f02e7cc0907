/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unmapping, under the write lock. KVM flushes after these return, outside RCU. That serves for
 * leaves; if tables went too, the call flushes by itself and KVM has nothing left to do.
 */
#include "caches.h"
#include "call.h"
#include "state.h"

#include "tree/unmap.h"
#include "tree/walk.h"

void slat_kvm_unmap_in_roots(struct slat_kvm_call *call, int as_id, enum slat_kvm_roots which,
			     gfn_t start, gfn_t end, bool may_block)
{
	const unsigned int flags = (may_block ? 0 : SLAT_NO_YIELD) |
				   (slat_kvm_is_refilling(call->kvm) ? SLAT_UNMAP_KEEP_TABLES : 0);
	struct slat_range range;

	while (slat_kvm_next_root(call, as_id, which)) {
		if (!slat_kvm_range(call, start, end, &range))
			continue;
		/* An invalidation can span thousands of memslots, each too small to yield in. */
		if (may_block && call->flush_owed)
			slat_offer_to_yield(&call->worker);
		slat_kvm_expect_ok(call, slat_invalidate(&call->worker, range, flags));
	}
}

static bool unmap(struct kvm *kvm, int as_id, enum slat_kvm_roots which, gfn_t start, gfn_t end,
		  bool may_block, bool flush_owed)
{
	struct slat_kvm_call call;

	slat_kvm_begin(&call, kvm, false);
	call.flush_owed = flush_owed;
	slat_kvm_unmap_in_roots(&call, as_id, which, start, end, may_block);
	return slat_kvm_end(&call);
}

/* Retired roots too: their teardown would report on pages that the host has freed by then. */
bool kvm_tdp_mmu_unmap_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range, bool flush)
{
	/* After zapping shadow pages KVM flushes at once, and these leaves can share that flush. */
	if (range->arg.attributes == SLAT_KVM_UNMAP_BY_HVA && !(flush && range->may_block))
		return flush;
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
