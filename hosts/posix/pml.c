/* SPDX-License-Identifier: MIT */
#include "pml.h"

#include <slat/softmmu.h>

#include "bits.h"
#include "machine.h"

void slat_pml_drain(struct slat_pml *pml, struct slat_agent *agent)
{
	uint64_t added;

	pthread_mutex_lock(&pml->draining);
	added = __atomic_load_n(&pml->added, __ATOMIC_ACQUIRE);
	while (pml->drained != added) {
		size_t first = pml->drained % SLAT_PML_ENTRIES;
		size_t count = slat_min(added - pml->drained, SLAT_PML_ENTRIES - first);

		slat_log_drain(agent, &pml->pages[first], count);
		__atomic_store_n(&pml->drained, pml->drained + count, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&pml->draining);
}

void slat_posix_drain_pml(struct slat_posix_thread *thread)
{
	struct slat_posix *posix = thread->posix;

	if (!(posix->config.flags & SLAT_POSIX_PML))
		return;
	/* One vCPU may have written to a page that another has made dirty, but not yet added. */
	slat_wait_for_accesses(posix);
	for (struct slat_posix_thread *other = slat_first_thread(posix); other; other = other->next)
		slat_pml_drain(&other->pml, thread->agent);
}
