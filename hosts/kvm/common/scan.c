/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Dirty logging without exits: base pages stay writable, and their dirty bits are the log.
 *
 * A bit reaches the bitmap before mmu_lock is dropped, whether a scan took it or its SPTE was
 * zapped. KVM clears bits under the write lock, and flushes before it returns if it cleared any.
 * So a CPU that goes on writing through a TLB entry that it has cached as dirty does so only while
 * the page is in the bitmap, or before the ioctl that cleared it is over.
 *
 * Shadow pages are write-protected as on stock, and so are the gfns that KVM tracks.
 */
#include "call.h"

void slat_kvm_choose_log(struct kvm *kvm, struct kvm_memory_slot *slot)
{
	if (!slat_kvm_arch_scans(kvm))
		return;
	*slat_kvm_log_trailer(slot) = true;
	WRITE_ONCE(slat_kvm_vm(kvm)->ever_scanned, true);
}

/*
 * Not by mark_page_dirty_in_slot(), which needs one of this VM's vCPUs to be the caller.
 *
 * Teardown and kvm_zap_gfn_range() are given no memslot. One that is being deleted or moved is
 * still found, as an invalid copy with the same bitmap, until its SPTEs are gone.
 */
static struct slat_bitmap find_bitmap(const void *context, uint64_t gpa)
{
	const struct slat_kvm_call *call = context;
	const struct kvm_memory_slot *slot = call->scanned;
	struct slat_bitmap bitmap = { .page_shift = PAGE_SHIFT };

	if (!slot)
		slot = __gfn_to_memslot(__kvm_memslots(call->kvm, slat_kvm_arch_as_id(call->tree)),
					gpa >> PAGE_SHIFT);
	if (slot)
		bitmap.range = slat_kvm_slot_range(slot);
	if (slot && slat_kvm_is_scanned(call->kvm, slot))
		bitmap.words = (uint64_t *)slot->dirty_bitmap;
	return bitmap;
}

void slat_kvm_log_report(const struct slat_kvm_call *call, const struct slat_report *leaves)
{
	int section;

	if (call->scanned) {
		slat_log_leaves(leaves, leaves->dirty, find_bitmap, call);
		return;
	}
	section = srcu_read_lock(&call->kvm->srcu);
	slat_log_leaves(leaves, slat_written_leaves(call->tree, leaves), find_bitmap, call);
	srcu_read_unlock(&call->kvm->srcu, section);
}

/* No root is half torn down: that takes slots_lock too. Returns whether a flush is due. */
static bool scan(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t start, gfn_t end)
{
	struct slat_kvm_call call;
	struct slat_range range;
	bool flush;

	if (!slat_kvm_is_scanned(kvm, slot))
		return false;

	read_lock(&kvm->mmu_lock);
	slat_kvm_begin(&call, kvm, true);
	call.scanned = slot;
	while (slat_kvm_next_in_range(&call, slot->as_id, SLAT_KVM_VALID_ROOTS, start, end, &range))
		slat_kvm_expect_ok(&call, slat_harvest(&call.worker, range, SLAT_DEFER_FLUSH));
	flush = slat_kvm_end(&call);
	read_unlock(&kvm->mmu_lock);
	return flush;
}

void slat_kvm_before_fetch(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	/* A fetch that also clears is about to flush for these very bits. */
	if (scan(kvm, slot, slot->base_gfn, slot->base_gfn + slot->npages) &&
	    kvm->manual_dirty_log_protect)
		kvm_flush_remote_tlbs_range(kvm, slot->base_gfn, slot->npages);
}

/* KVM only re-arms pages that are in the bitmap, and one may have been written since the fetch. */
void slat_kvm_before_clear(struct kvm *kvm, const struct kvm_memory_slot *slot, u64 first_page,
			   u64 pages)
{
	const gfn_t start = slot->base_gfn + first_page;

	if (scan(kvm, slot, start, start + pages))
		kvm_flush_remote_tlbs_range(kvm, slot->base_gfn, slot->npages);
}
