/* SPDX-License-Identifier: MIT */
/* A PML buffer: the pages whose dirty bits one vCPU has set. It adds, and any thread drains. */
#ifndef SLAT_POSIX_PML_H
#define SLAT_POSIX_PML_H

#include <pthread.h>
#include <slat/vm.h>

/* As many as Intel's has. */
#define SLAT_PML_ENTRIES 512U

struct slat_pml {
	uint64_t added;
	uint64_t drained;
	/* Held until the pages are in the log, so that a second drainer cannot return too early. */
	pthread_mutex_t draining;
	struct slat_gpa pages[SLAT_PML_ENTRIES];
};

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
