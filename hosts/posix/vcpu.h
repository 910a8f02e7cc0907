/* SPDX-License-Identifier: MIT */
/* What a vCPU is made of. */
#ifndef SLAT_POSIX_VCPU_H
#define SLAT_POSIX_VCPU_H

#include <slat/softmmu.h>

#include "machine.h"
#include "tlb.h"

struct slat_vcpu {
	struct slat_posix_thread *thread;
	uint64_t *root;
	/* NULL without SLAT_POSIX_PML. */
	struct slat_pml *pml;
	struct slat_vcpu_config config;
	struct slat_vcpu_stats stats;
	struct slat_tlb tlb;
};

/* Only the vCPU writes its counters, so they need no locked instruction. */
static inline void slat_vcpu_count(uint64_t *counter, uint64_t events)
{
	__atomic_store_n(counter, *counter + events, __ATOMIC_RELAXED);
}

#endif
