/* SPDX-License-Identifier: GPL-2.0-only */
/* What KVM's choice of a page size, as patches/tracking.patch changes it, asks of the port. */
#ifndef SLAT_KVM_TRACKING_H
#define SLAT_KVM_TRACKING_H

#include <linux/kvm_host.h>

/*
 * Under mmu_lock. Whether the address space that @slot is not in tracks writes to any page in the
 * block of @level around @gfn.
 */
bool slat_kvm_is_tracked_elsewhere(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn,
				   int level);

#endif
