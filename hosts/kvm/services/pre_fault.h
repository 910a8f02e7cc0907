/* SPDX-License-Identifier: GPL-2.0-only */
/* What KVM_PRE_FAULT_MEMORY, as patches/pre-fault.patch changes it, asks of the port. */
#ifndef SLAT_KVM_PRE_FAULT_H
#define SLAT_KVM_PRE_FAULT_H

#include <linux/kvm_host.h>

/* Inside SRCU, before each attempt at @gpa. Returns 0, or the error that ends the ioctl. */
int slat_kvm_prepare_pre_fault(struct kvm_vcpu *vcpu, gpa_t gpa);

#endif
