/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Dirty logging without exits: base pages stay writable, and their dirty bits are the log.
 *
 * A bit reaches the bitmap before mmu_lock is dropped, whether a harvest took it or its leaf was
 * removed. KVM clears bits under the write lock, and flushes before it returns if it cleared any.
 * So a CPU that goes on writing through a translation that it has cached as dirty does so only
 * while the page is in the bitmap, or before the call that cleared it is over.
 *
 * Shadow pages are write-protected as before, and so are the pages that KVM tracks.
 */
#include "scan.h"

#include "call.h"
#include "state.h"

#include "tree/bitmap.h"

void slat_kvm_choose_log(struct kvm *kvm, struct kvm_memory_slot *slot)
{
	if (!slat_kvm_wants_scanning() || !tdp_mmu_enabled || !kvm_ad_enabled() ||
	    kvm_x86_ops.cpu_dirty_log_size)
		return;
	*slat_kvm_log_trailer(slot) = true;
	WRITE_ONCE(slat_kvm_vm(kvm)->ever_scanned, true);
}

/* Not by mark_page_dirty_in_slot(), which needs one of this VM's vCPUs to be the caller. */
static struct slat_bitmap bitmap_of(const struct kvm_memory_slot *slot)
{
	return (struct slat_bitmap){
		.words = (uint64_t *)slot->dirty_bitmap,
		.range = slat_kvm_slot_range(slot),
		.page_shift = PAGE_SHIFT,
	};
}

void slat_kvm_log_harvested(const struct kvm_memory_slot *slot, const struct slat_report *leaves)
{
	const struct slat_bitmap bitmap = bitmap_of(slot);

	slat_set_leaves(&bitmap, leaves, leaves->dirty);
}

/* A report calls every leaf dirty that may be written, which is all that Linux needs to know. */
static uint64_t really_dirty(const struct slat_report *leaves, uint64_t mask)
{
	for (uint64_t left = mask; left; left &= left - 1)
		if (!(READ_ONCE(leaves->entries[slat_first_bit(left)]) & shadow_dirty_mask))
			mask ^= left & -left;
	return mask;
}

/*
 * Teardown and kvm_zap_gfn_range() are given no slot. One that is being deleted or moved is still
 * found, as an invalid copy with the same bitmap, until its leaves are gone.
 */
void slat_kvm_log_removed(struct kvm *kvm, int as_id, const struct slat_report *leaves)
{
	int section = srcu_read_lock(&kvm->srcu);
	struct kvm_memslots *slots = __kvm_memslots(kvm, as_id);

	for (uint64_t left = really_dirty(leaves, leaves->dirty); left;) {
		const struct kvm_memory_slot *slot =
			__gfn_to_memslot(slots, slat_first_leaf(leaves, left) >> PAGE_SHIFT);
		struct slat_bitmap bitmap = { .words = NULL };

		if (slot)
			bitmap = bitmap_of(slot);
		if (slot && !slat_kvm_is_scanned(kvm, slot))
			bitmap.words = NULL;
		left = slat_set_leaves(&bitmap, leaves, left);
	}
	srcu_read_unlock(&kvm->srcu, section);
}

/* No root is half torn down: that takes slots_lock too. Returns whether a flush is due. */
static bool harvest(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t start, gfn_t end)
{
	struct slat_kvm_call call;
	struct slat_range range;
	bool flush;

	if (!slat_kvm_is_scanned(kvm, slot))
		return false;

	read_lock(&kvm->mmu_lock);
	slat_kvm_begin(&call, kvm, true);
	call.harvested = slot;
	while (slat_kvm_next_root(&call, slot->as_id, SLAT_KVM_LIVE_ROOTS))
		if (slat_kvm_range(&call, start, end, &range))
			slat_kvm_expect_ok(&call,
					   slat_harvest(&call.worker, range, SLAT_DEFER_FLUSH));
	flush = slat_kvm_end(&call);
	read_unlock(&kvm->mmu_lock);
	return flush;
}

void slat_kvm_before_fetch(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	/* A fetch that also clears is about to flush for these very bits. */
	if (harvest(kvm, slot, slot->base_gfn, slot->base_gfn + slot->npages) &&
	    kvm->manual_dirty_log_protect)
		kvm_flush_remote_tlbs_range(kvm, slot->base_gfn, slot->npages);
}

/* KVM only re-arms pages that are in the bitmap, and one may have been written since the fetch. */
void slat_kvm_before_clear(struct kvm *kvm, const struct kvm_memory_slot *slot, u64 first_page,
			   u64 pages)
{
	gfn_t start = slot->base_gfn + first_page;

	if (harvest(kvm, slot, start, start + pages))
		kvm_flush_remote_tlbs_range(kvm, slot->base_gfn, slot->npages);
}
