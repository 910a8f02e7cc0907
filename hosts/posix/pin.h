/* SPDX-License-Identifier: MIT */
/* Translating for one access: the TLB, then the walker, then the fault handler. */
#ifndef SLAT_POSIX_PIN_H
#define SLAT_POSIX_PIN_H

#include "vcpu.h"

/* Opens the access, and says whether the TLB is up to date and no flush is being kept waiting. */
SLAT_INLINE bool slat_try_begin_access(struct slat_vcpu *vcpu)
{
	struct slat_posix_thread *thread = vcpu->thread;
	const struct slat_shootdowns *shootdowns = &thread->posix->shootdowns;

	slat_section_open(&thread->access, thread->membarrier);
	return __atomic_load_n(&shootdowns->posted, __ATOMIC_SEQ_CST) == vcpu->tlb.flushes &&
	       !__atomic_load_n(&shootdowns->crowded_waits, __ATOMIC_RELAXED);
}

SLAT_INLINE void slat_end_access(struct slat_vcpu *vcpu)
{
	slat_section_close(&vcpu->thread->access, vcpu->thread->membarrier);
}

/* Is called inside an access, and is inside one again if it returns SLAT_OK. */
enum slat_result slat_translate_slowly(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
				       const struct slat_tlb_entry **entry);

/* slat_vcpu_pin(), for an @access that is valid. */
SLAT_INLINE enum slat_result slat_begin_access(struct slat_vcpu *vcpu, uint64_t gpa,
					       unsigned int access, void **pointer)
{
	const struct slat_tlb_entry *entry = NULL;

	if (slat_likely(slat_try_begin_access(vcpu)))
		entry = slat_tlb_find(&vcpu->tlb, gpa, access);
	if (slat_likely(entry)) {
		slat_vcpu_count(&vcpu->stats.tlb_hits, 1);
	} else {
		enum slat_result result = slat_translate_slowly(vcpu, gpa, access, &entry);

		if (result != SLAT_OK)
			return result;
	}
	*pointer = (void *)(gpa + entry->offset);
	return SLAT_OK;
}

#endif
