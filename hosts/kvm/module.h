/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SLAT_KVM_MODULE_H
#define SLAT_KVM_MODULE_H

void slat_kvm_announce(void);

#endif
