/* SPDX-License-Identifier: GPL-2.0-only */
/* What the aging notifiers do besides asking the engine: shadow pages, and batches of host pages.
 */
#include "../age.h"
#include "../table.h"

#include <trace/events/kvm.h>

/*
 * With slat, only a nested guest has shadow pages. Having rmaps says less, because it never turns
 * off again. A page that is made after this test counts as used after the aging, and one that was
 * zapped before it has reported its accesses.
 */
static bool has_shadow_pages(struct kvm *kvm)
{
	return kvm_memslots_have_rmaps(kvm) &&
	       (!tdp_mmu_enabled || READ_ONCE(kvm->arch.indirect_shadow_pages));
}

bool slat_kvm_age_shadow_pages(struct kvm *kvm, struct kvm_gfn_range *gfns, bool test_only)
{
	bool young;

	if (!has_shadow_pages(kvm))
		return false;
	write_lock(&kvm->mmu_lock);
	young = kvm_rmap_age_gfn_range(kvm, gfns, test_only);
	write_unlock(&kvm->mmu_lock);
	return young;
}

#ifdef MMU_NOTIFIER_HAS_YOUNG_BITMAP

struct batch {
	unsigned long start;
	unsigned long end;
	const unsigned long *only;
	unsigned long *young;
};

/* KVM answers for a range as a whole, so it is asked about each page, under one hold of the lock.
 */
static void age_shadow_pages(struct kvm *kvm, const struct kvm_gfn_range *gfns,
			     unsigned long first_bit, const struct batch *batch)
{
	unsigned long bit = first_bit, end_bit = first_bit + (gfns->end - gfns->start);
	struct kvm_gfn_range page = *gfns;

	write_lock(&kvm->mmu_lock);
	for_each_set_bit_from(bit, batch->only, end_bit) {
		page.start = gfns->start + (bit - first_bit);
		page.end = page.start + 1;
		if (kvm_rmap_age_gfn_range(kvm, &page, false))
			__set_bit(bit, batch->young);
	}
	write_unlock(&kvm->mmu_lock);
}

static void age_slot(struct kvm *kvm, struct kvm_memory_slot *slot, const struct batch *batch)
{
	unsigned long start = max(batch->start, slot->userspace_addr);
	unsigned long end = min(batch->end, slot->userspace_addr + (slot->npages << PAGE_SHIFT));
	unsigned long first_bit = (start - batch->start) >> PAGE_SHIFT;
	struct kvm_gfn_range gfns = { .slot = slot,
				      .start = hva_to_gfn_memslot(start, slot),
				      .end = hva_to_gfn_memslot(end, slot) };
	struct slat_aging aging = { .only = (const uint64_t *)batch->only,
				    .young = (uint64_t *)batch->young };

	if (has_shadow_pages(kvm))
		age_shadow_pages(kvm, &gfns, first_bit, batch);
	if (tdp_mmu_enabled)
		slat_kvm_age_batch(kvm, &gfns, first_bit, &aging);
}

void slat_kvm_clear_young_bitmap(struct mmu_notifier *notifier, struct mm_struct *mm,
				 unsigned long start, unsigned long end, const unsigned long *only,
				 unsigned long *young)
{
	struct kvm *kvm = container_of(notifier, struct kvm, mmu_notifier);
	const struct batch batch = { start, end, only, young };
	int section = srcu_read_lock(&kvm->srcu);

	trace_kvm_age_hva(start, end);
	for (int as_id = 0; as_id < kvm_arch_nr_memslot_as_ids(kvm); as_id++) {
		struct kvm_memslots *slots = __kvm_memslots(kvm, as_id);
		struct interval_tree_node *node;

		for (node = interval_tree_iter_first(&slots->hva_tree, start, end - 1); node;
		     node = interval_tree_iter_next(node, start, end - 1))
			age_slot(kvm,
				 container_of(node, struct kvm_memory_slot,
					      hva_node[slots->node_idx]),
				 &batch);
	}
	srcu_read_unlock(&kvm->srcu, section);
}

#endif
