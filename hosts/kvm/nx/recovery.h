/* SPDX-License-Identifier: GPL-2.0-only */
/* What KVM's NX recovery worker, as patches/nx-recovery.patch changes it, asks of the port. */
#ifndef SLAT_KVM_NX_RECOVERY_H
#define SLAT_KVM_NX_RECOVERY_H

struct kvm;

/* Unlocked. One pass over 1/@ratio of the tables that fetches made in each of slat's trees. */
void slat_kvm_recover_nx_huge_pages(struct kvm *kvm, unsigned int ratio);

/* Under the write lock. The shadow MMU's part of nx_lpage_splits: the length of KVM's own list. */
unsigned long slat_kvm_shadow_nx_splits(struct kvm *kvm);

#endif
