/* SPDX-License-Identifier: GPL-2.0-only */
/* Dirty logging by scanning dirty bits. KVM's own files include this, by scan.patch. */
#ifndef SLAT_KVM_SCAN_H
#define SLAT_KVM_SCAN_H

#include <linux/kvm_host.h>

struct slat_report;

/*
 * How a slot is logged is decided when its bitmap is made, and kept in this many bytes behind it.
 * So the choice moves with the slot, and lasts exactly as long as the log.
 */
#define SLAT_KVM_LOG_TRAILER sizeof(unsigned long)

/* KVM keeps two bitmaps in the one allocation. */
static inline unsigned long *slat_kvm_log_trailer(const struct kvm_memory_slot *slot)
{
	return slot->dirty_bitmap + 2 * BITS_TO_LONGS(slot->npages);
}

/* A dirty ring can be turned on after a bitmap was made, though not once there is a vCPU. */
static inline bool slat_kvm_is_scanned(const struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	return slot->dirty_bitmap && !kvm->dirty_ring_size && *slat_kvm_log_trailer(slot);
}

/* The parameter dirty_log_scan, whose default depends on what this host runs on. */
bool slat_kvm_wants_scanning(void);

/* For a slot whose bitmap has just been made, and that no other thread can see yet. */
void slat_kvm_choose_log(struct kvm *kvm, struct kvm_memory_slot *slot);

/* Under slots_lock alone. These move dirty bits to the bitmap, before KVM reads or clears it. */
void slat_kvm_before_fetch(struct kvm *kvm, const struct kvm_memory_slot *slot);
void slat_kvm_before_clear(struct kvm *kvm, const struct kvm_memory_slot *slot, u64 first_page,
			   u64 pages);

/* Under mmu_lock. Logs leaves that a harvest of @slot has cleaned, or that were removed. */
void slat_kvm_log_harvested(const struct kvm_memory_slot *slot, const struct slat_report *leaves);
void slat_kvm_log_removed(struct kvm *kvm, int as_id, const struct slat_report *leaves);

#endif
