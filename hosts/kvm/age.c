/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Aging, without mmu_lock. It may not block, and the notifier flushes if it wants to.
 *
 * RCU keeps a root that was retired and a table that was detached readable until the call ends, and
 * whoever removes a leaf reports it accessed if this has not. The caller's SRCU section keeps the
 * slot, so its frames are not given to another. Destroying a VM first waits for its notifiers.
 *
 * Without A/D bits a leaf is aged by taking its permissions away, write included. That loses no
 * dirty page and touches no struct page: the host hears of any leaf that may be written, at
 * removal.
 */
#include "age.h"
#include "call.h"

#include "tree/age.h"

static bool age(struct kvm *kvm, const struct kvm_gfn_range *gfns, unsigned int flags)
{
	struct slat_kvm_call call;
	struct slat_range range;
	bool any_young = false;

	slat_kvm_begin_lockless(&call, kvm);
	while (slat_kvm_next_root(&call, gfns->slot->as_id, SLAT_KVM_ALL_ROOTS)) {
		struct slat_aging aging = { .any_young = false };

		if (slat_kvm_range(&call, gfns->start, gfns->end, &range))
			slat_kvm_expect_ok(&call, slat_age(&call.worker, range,
							   flags | SLAT_NO_YIELD, &aging));
		any_young |= aging.any_young;
	}
	slat_kvm_end(&call);
	return any_young;
}

bool kvm_tdp_mmu_age_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range)
{
	return age(kvm, range, 0);
}

bool kvm_tdp_mmu_test_age_gfn(struct kvm *kvm, struct kvm_gfn_range *range)
{
	return age(kvm, range, SLAT_AGE_TEST_ONLY);
}

void slat_kvm_age_batch(struct kvm *kvm, const struct kvm_gfn_range *gfns, unsigned long first_bit,
			struct slat_aging *aging)
{
	struct slat_aging_part part = { .flags = SLAT_NO_YIELD, .first_bit = first_bit };
	struct slat_kvm_call call;

	slat_kvm_begin_lockless(&call, kvm);
	while (slat_kvm_next_root(&call, gfns->slot->as_id, SLAT_KVM_ALL_ROOTS))
		if (slat_kvm_range(&call, gfns->start, gfns->end, &part.range))
			slat_age_part(&call.worker, &part, aging);
	slat_kvm_end(&call);
}
