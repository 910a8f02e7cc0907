/* SPDX-License-Identifier: GPL-2.0-only */
/* Dirty logging and write tracking. KVM flushes after each of these. */
#include "call.h"
#include "scan.h"

#include "tree/protect.h"

/* PML would log a nested guest's addresses, so its roots log by write-protection. */
static bool logs_by_protection(const struct slat_kvm_call *call)
{
	return kvm_mmu_page_ad_need_write_protect(call->root);
}

/*
 * For a scanned log and for PML. Huge leaves come first and are flushed in between, or one could
 * become dirty again, and a fetch then split it into pages that are writable but never logged.
 */
static enum slat_result arm_dirty_bits(struct slat_worker *worker, struct slat_range range)
{
	enum slat_result result = slat_arm_huge_leaves(worker, range, 0);

	return result == SLAT_OK ? slat_clear_dirty(worker, range, SLAT_DEFER_FLUSH) : result;
}

/* KVM only calls this to start a log. */
bool kvm_tdp_mmu_wrprot_slot(struct kvm *kvm, const struct kvm_memory_slot *slot, int min_level)
{
	struct slat_kvm_call call;
	struct slat_range range;

	slat_kvm_begin(&call, kvm, true);
	while (slat_kvm_next_in_slot(&call, slot, &range)) {
		enum slat_result result;

		if (slat_kvm_is_scanned(kvm, slot))
			result = arm_dirty_bits(&call.worker, range);
		else
			result = slat_write_protect(&call.worker, range,
						    slat_kvm_engine_level(min_level),
						    SLAT_DEFER_FLUSH);
		slat_kvm_expect_ok(&call, result);
	}
	return slat_kvm_end(&call);
}

/* Starts a log with PML. KVM also protects huge leaves, but in a later hold of the lock. */
bool kvm_tdp_mmu_clear_dirty_slot(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	struct slat_kvm_call call;
	struct slat_range range;

	slat_kvm_begin(&call, kvm, true);
	while (slat_kvm_next_in_slot(&call, slot, &range)) {
		enum slat_result result;

		if (logs_by_protection(&call))
			result = slat_write_protect(&call.worker, range, 0, SLAT_DEFER_FLUSH);
		else
			result = arm_dirty_bits(&call.worker, range);
		slat_kvm_expect_ok(&call, result);
	}
	return slat_kvm_end(&call);
}

/*
 * A log that starts with every bit set leaves huge leaves writable until one of their pages is
 * cleared. Until then all of their bits are set, so their own dirty bit says nothing new. KVM at
 * most protects them, and a split would hand that bit down.
 */
static enum slat_result arm_huge_leaves_of(struct slat_worker *worker, gfn_t gfn, uint64_t pages)
{
	const unsigned int first = slat_first_bit(pages);
	const struct slat_range range = SLAT_RANGE((gfn + first) << PAGE_SHIFT,
						   (slat_last_bit(pages) + 1 - first) * PAGE_SIZE);

	return slat_arm_huge_leaves(worker, range, SLAT_DEFER_FLUSH | SLAT_NO_YIELD);
}

void kvm_tdp_mmu_clear_dirty_pt_masked(struct kvm *kvm, struct kvm_memory_slot *slot, gfn_t gfn,
				       unsigned long mask, bool wrprot)
{
	struct slat_gpa start = SLAT_GPA(gfn << PAGE_SHIFT);
	struct slat_kvm_call call;

	slat_kvm_begin(&call, kvm, false);
	while (slat_kvm_next_root(&call, slot->as_id, SLAT_KVM_LIVE_ROOTS)) {
		gfn_t limit = slat_kvm_gfn_limit(call.worker.tree);
		uint64_t pages = gfn < limit ? mask & slat_low_bits(limit - gfn) : 0;
		enum slat_result result;

		if (!pages)
			continue;
		if (kvm_dirty_log_manual_protect_and_init_set(kvm))
			slat_kvm_expect_ok(&call, arm_huge_leaves_of(&call.worker, gfn, pages));
		if (!slat_kvm_is_scanned(kvm, slot) && (wrprot || logs_by_protection(&call)))
			result = slat_write_protect_mask(&call.worker, start, pages,
							 SLAT_DEFER_FLUSH);
		else
			result =
				slat_clear_dirty_mask(&call.worker, start, pages, SLAT_DEFER_FLUSH);
		slat_kvm_expect_ok(&call, result);
	}
	slat_kvm_end(&call);
}

bool kvm_tdp_mmu_write_protect_gfn(struct kvm *kvm, struct kvm_memory_slot *slot, gfn_t gfn,
				   int min_level)
{
	/* A tracked gfn is so in both address spaces. A log belongs to one slot. */
	const int as_id = min_level == PG_LEVEL_4K ? SLAT_KVM_ANY_ADDRESS_SPACE : slot->as_id;
	struct slat_kvm_call call;

	/* Only a clear asks for huge leaves. Revoking would keep a split from undoing its work. */
	if (min_level > PG_LEVEL_4K && slat_kvm_is_scanned(kvm, slot))
		return false;

	slat_kvm_begin(&call, kvm, false);
	while (slat_kvm_next_root(&call, as_id, SLAT_KVM_LIVE_ROOTS))
		if (gfn < slat_kvm_gfn_limit(call.worker.tree))
			call.flush_owed |= slat_revoke_write(&call.worker, gfn << PAGE_SHIFT,
							     slat_kvm_engine_level(min_level));
	return slat_kvm_end(&call);
}
