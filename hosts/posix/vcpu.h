/* SPDX-License-Identifier: MIT */
/* The struct behind slat_vcpu, and its PML buffer. */
#ifndef SLAT_POSIX_VCPU_H
#define SLAT_POSIX_VCPU_H

#include <slat/softmmu.h>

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

static inline bool slat_pml_is_full(const struct slat_pml *pml)
{
	return pml->added - __atomic_load_n(&pml->drained, __ATOMIC_ACQUIRE) == SLAT_PML_ENTRIES;
}

static inline void slat_pml_add(struct slat_pml *pml, struct slat_gpa page)
{
	pml->pages[pml->added % SLAT_PML_ENTRIES] = page;
	__atomic_store_n(&pml->added, pml->added + 1, __ATOMIC_RELEASE);
}

/* Unlocked, and outside any access. @agent is the calling thread's. */
void slat_pml_drain(struct slat_pml *pml, struct slat_agent *agent);

#endif
