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

static void age_roots(struct kvm *kvm, const struct kvm_gfn_range *gfns,
		      struct slat_aging_part *part, struct slat_aging *aging)
{
	struct slat_kvm_call call;

	part->flags |= SLAT_NO_YIELD;
	slat_kvm_begin_lockless(&call, kvm);
	while (slat_kvm_next_root(&call, gfns->slot->as_id, SLAT_KVM_ALL_ROOTS))
		if (slat_kvm_range(&call, gfns->start, gfns->end, &part->range))
			slat_age_part(&call.worker, part, aging);
	slat_kvm_end(&call);
}

static noinline bool age(struct kvm *kvm, const struct kvm_gfn_range *gfns, unsigned int flags)
{
	struct slat_aging aging = { .any_young = false };

	age_roots(kvm, gfns, &(struct slat_aging_part){ .flags = flags }, &aging);
	return aging.any_young;
}

/* Linux mostly asks about one base page, which needs no call. False if it is not that simple. */
static bool try_age_page(struct kvm *kvm, int as_id, gfn_t gfn, bool *any_young)
{
	struct list_head *roots = &kvm->arch.tdp_mmu_roots;
	struct kvm_mmu_page *root;

	for (struct list_head *from = roots;
	     (root = list_next_or_null_rcu(roots, from, struct kvm_mmu_page, link));
	     from = &root->link) {
		const struct slat_tree *tree = slat_kvm_tree(root);
		struct slat_place place;
		bool young;

		if (kvm_mmu_page_as_id(root) != as_id || gfn >= slat_kvm_gfn_limit(tree))
			continue;
		place = slat_descend_plain(slat_plain_view_of(tree), gfn << PAGE_SHIFT, 0);
		if (place.level || !slat_try_age_leaf(&tree->format, place.slot, &young))
			return false;
		*any_young |= young;
	}
	return true;
}

bool kvm_tdp_mmu_age_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range)
{
	bool young = false;
	bool done = false;

	if (range->end - range->start == 1 && !trace_kvm_tdp_mmu_spte_changed_enabled()) {
		rcu_read_lock();
		done = try_age_page(kvm, range->slot->as_id, range->start, &young);
		rcu_read_unlock();
	}
	return (!done && age(kvm, range, 0)) || young;
}

bool kvm_tdp_mmu_test_age_gfn(struct kvm *kvm, struct kvm_gfn_range *range)
{
	return age(kvm, range, SLAT_AGE_TEST_ONLY);
}

void slat_kvm_age_batch(struct kvm *kvm, const struct kvm_gfn_range *gfns, unsigned long first_bit,
			struct slat_aging *aging)
{
	age_roots(kvm, gfns, &(struct slat_aging_part){ .first_bit = first_bit }, aging);
}
