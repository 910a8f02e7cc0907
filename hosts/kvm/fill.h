/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SLAT_KVM_FILL_H
#define SLAT_KVM_FILL_H

#include "table.h"

/* @fault has just installed @leaf where nothing was mapped. */
void slat_kvm_fill_around(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault, u64 leaf);

#endif
