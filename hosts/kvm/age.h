/* SPDX-License-Identifier: GPL-2.0-only */
/* What the aging notifiers, as patches/aging.patch changes them, share with the port. */
#ifndef SLAT_KVM_AGE_H
#define SLAT_KVM_AGE_H

#include <linux/kvm_host.h>

struct mm_struct;
struct mmu_notifier;
struct slat_aging;

/* Lockless. Adds to @aging, in whose bitmaps the first of @gfns is bit @first_bit. */
void slat_kvm_age_batch(struct kvm *kvm, const struct kvm_gfn_range *gfns, unsigned long first_bit,
			struct slat_aging *aging);

/* KVM's own, for its shadow pages. It needs mmu_lock. */
bool kvm_rmap_age_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range, bool test_only);

/* The same without mmu_lock held. Takes it only if there are shadow pages. */
bool slat_kvm_age_shadow_pages(struct kvm *kvm, struct kvm_gfn_range *gfns, bool test_only);

/* The notifier that a kernel with linux/young-bitmap.patch calls. */
void slat_kvm_clear_young_bitmap(struct mmu_notifier *notifier, struct mm_struct *mm,
				 unsigned long start, unsigned long end, const unsigned long *only,
				 unsigned long *young);

#endif
