/* SPDX-License-Identifier: MIT */
#include "shootdown.h"

#include <sched.h>

#include "machine.h"
#include "tlb.h"

void slat_shootdowns_init(struct slat_shootdowns *shootdowns)
{
	cpu_set_t allowed;

	pthread_mutex_init(&shootdowns->mutex, NULL);
	/* It fails only if the machine has more CPUs than the set can hold. */
	shootdowns->cpus = sched_getaffinity(0, sizeof(allowed), &allowed)
				   ? CPU_SETSIZE
				   : (uint32_t)CPU_COUNT(&allowed);
}

/* An access never blocks or faults while its section is open, so this cannot deadlock. */
void slat_wait_for_accesses(struct slat_posix *posix)
{
	struct slat_shootdowns *shootdowns = &posix->shootdowns;
	uint32_t vcpus = __atomic_load_n(&shootdowns->vcpus, __ATOMIC_SEQ_CST);
	bool crowded = vcpus > shootdowns->cpus;

	if (!vcpus)
		return;
	if (crowded)
		__atomic_fetch_add(&shootdowns->crowded_waits, 1, __ATOMIC_RELAXED);
	slat_section_fence(posix->membarrier);
	for (struct slat_posix_thread *other = slat_first_thread(posix); other; other = other->next)
		slat_section_wait(&other->access, posix->membarrier);
	if (crowded)
		__atomic_fetch_sub(&shootdowns->crowded_waits, 1, __ATOMIC_RELAXED);
}

/* There is no walk cache: a walk lies inside an access, so waiting covers flush->tables too. */
void slat_shoot_down(void *caller, const struct slat_flush *flush)
{
	struct slat_posix *posix = ((struct slat_posix_thread *)caller)->posix;
	struct slat_shootdowns *shootdowns = &posix->shootdowns;
	struct slat_range *slot;

	pthread_mutex_lock(&shootdowns->mutex);
	slot = &shootdowns->ring[shootdowns->posted % SLAT_SHOOTDOWN_RING];
	__atomic_store_n(&slot->start.value, flush->range.start.value, __ATOMIC_RELEASE);
	__atomic_store_n(&slot->bytes, flush->range.bytes, __ATOMIC_RELEASE);
	__atomic_store_n(&shootdowns->posted, shootdowns->posted + 1, __ATOMIC_SEQ_CST);
	pthread_mutex_unlock(&shootdowns->mutex);

	slat_wait_for_accesses(posix);
}

void slat_take_shootdowns(const struct slat_shootdowns *shootdowns, struct slat_tlb *tlb)
{
	uint64_t posted = __atomic_load_n(&shootdowns->posted, __ATOMIC_SEQ_CST);

	for (uint64_t next = tlb->flushes; next < posted; next++) {
		const struct slat_range *slot = &shootdowns->ring[next % SLAT_SHOOTDOWN_RING];
		uint64_t start = __atomic_load_n(&slot->start.value, __ATOMIC_ACQUIRE);
		uint64_t bytes = __atomic_load_n(&slot->bytes, __ATOMIC_ACQUIRE);

		/* Whoever has begun to overwrite the slot had seen at least this many posted. */
		if (__atomic_load_n(&shootdowns->posted, __ATOMIC_RELAXED) >=
		    next + SLAT_SHOOTDOWN_RING) {
			slat_tlb_drop_all(tlb);
			break;
		}
		slat_tlb_drop(tlb, SLAT_RANGE(start, bytes));
	}
	tlb->flushes = posted;
}
