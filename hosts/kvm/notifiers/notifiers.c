/* SPDX-License-Identifier: GPL-2.0-only */
/* The MMU notifiers, which speak of host addresses: finding their memslots, and shadow pages. */
#include "../age.h"
#include "../caches.h"
#include "../call.h"

#include <trace/events/kvm.h>

/* A walk over the memslots that map some of a host range. Starts as zeros but for the first three.
 */
struct aliases {
	struct kvm *kvm;
	unsigned long start;
	unsigned long end;
	int next_as_id;
	struct kvm_memslots *slots;
	struct interval_tree_node *node;
	struct kvm_gfn_range gfns;
};

/* Inside SRCU. False after the last. */
static bool next_alias(struct aliases *aliases)
{
	const unsigned long start = aliases->start, end = aliases->end;
	struct kvm_memory_slot *slot;

	if (aliases->node)
		aliases->node = interval_tree_iter_next(aliases->node, start, end - 1);
	while (!aliases->node) {
		if (aliases->next_as_id == kvm_arch_nr_memslot_as_ids(aliases->kvm))
			return false;
		aliases->slots = __kvm_memslots(aliases->kvm, aliases->next_as_id++);
		aliases->node = interval_tree_iter_first(&aliases->slots->hva_tree, start, end - 1);
	}

	slot = container_of(aliases->node, struct kvm_memory_slot,
			    hva_node[aliases->slots->node_idx]);
	aliases->gfns.slot = slot;
	aliases->gfns.start = hva_to_gfn_memslot(max(start, slot->userspace_addr), slot);
	aliases->gfns.end =
		min(hva_to_gfn_memslot(end - 1, slot) + 1, slot->base_gfn + slot->npages);
	return true;
}

/*
 * KVM would flush after each memslot, since it cannot carry a pending flush over a yield in the
 * next one. One call can. The memslots stay as they are until the invalidation ends.
 */
bool slat_kvm_unmap_hva_range(struct kvm *kvm, unsigned long start, unsigned long end,
			      bool may_block, bool flush)
{
	struct aliases aliases = { .kvm = kvm, .start = start, .end = end };
	struct slat_kvm_call call;

	if (!tdp_mmu_enabled)
		return flush;

	slat_kvm_begin(&call, kvm, false);
	call.flush_owed = flush;
	while (next_alias(&aliases))
		slat_kvm_unmap_in_roots(&call, aliases.gfns.slot->as_id, SLAT_KVM_ALL_ROOTS,
					aliases.gfns.start, aliases.gfns.end, may_block);
	return slat_kvm_end(&call);
}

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

static void age_alias(struct kvm *kvm, const struct kvm_gfn_range *gfns, const struct batch *batch)
{
	unsigned long first_bit =
		(__gfn_to_hva_memslot(gfns->slot, gfns->start) - batch->start) >> PAGE_SHIFT;
	struct slat_aging aging = { .only = (const uint64_t *)batch->only,
				    .young = (uint64_t *)batch->young };

	if (has_shadow_pages(kvm))
		age_shadow_pages(kvm, gfns, first_bit, batch);
	if (tdp_mmu_enabled)
		slat_kvm_age_batch(kvm, gfns, first_bit, &aging);
}

void slat_kvm_clear_young_bitmap(struct mmu_notifier *notifier, struct mm_struct *mm,
				 unsigned long start, unsigned long end, const unsigned long *only,
				 unsigned long *young)
{
	struct kvm *kvm = container_of(notifier, struct kvm, mmu_notifier);
	struct aliases aliases = { .kvm = kvm, .start = start, .end = end };
	const struct batch batch = { start, only, young };
	int section = srcu_read_lock(&kvm->srcu);

	trace_kvm_age_hva(start, end);
	while (next_alias(&aliases))
		age_alias(kvm, &aliases.gfns, &batch);
	srcu_read_unlock(&kvm->srcu, section);
}

#endif
