/* SPDX-License-Identifier: GPL-2.0-only */
/* The aging notifiers. They may not block, and flush by themselves if they want to. */
#include "call.h"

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
