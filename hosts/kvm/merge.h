/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SLAT_KVM_MERGE_H
#define SLAT_KVM_MERGE_H

#include "table.h"

/*
 * Under the read lock. What may become of the table under the block of @level that starts at @gfn,
 * in a @slot that is valid and not logged.
 */
enum slat_merge_verdict slat_kvm_judge_block(struct kvm *kvm, const struct kvm_memory_slot *slot,
					     gfn_t gfn, int level);

#endif
