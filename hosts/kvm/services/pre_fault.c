/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fault that must be retried counts on the way back into the guest, which leaves SRCU and serves
 * the vCPU's requests. Pre-faulting retries in a loop that does neither, and so would never end.
 */
#include "pre_fault.h"

#include "mmu.h"

int slat_kvm_prepare_pre_fault(struct kvm_vcpu *vcpu, gpa_t gpa)
{
	const struct kvm_memory_slot *slot = kvm_vcpu_gfn_to_memslot(vcpu, gpa_to_gfn(gpa));

	/* Whoever is deleting or moving the slot waits for our SRCU section to end. */
	if (slot && (slot->flags & KVM_MEMSLOT_INVALID))
		return -EAGAIN;

	/* Nothing can be mapped in a retired root. */
	if (kvm_check_request(KVM_REQ_MMU_FREE_OBSOLETE_ROOTS, vcpu))
		kvm_mmu_free_obsolete_roots(vcpu);
	return kvm_mmu_reload(vcpu);
}
