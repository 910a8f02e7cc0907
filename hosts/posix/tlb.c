/* SPDX-License-Identifier: MIT */
/*
 * A TLB flush is posted in a ring, which each vCPU reads at the start of its next access. The
 * flusher therefore waits only for accesses in flight, and never for an idle vCPU to run.
 */
#include "tlb.h"

#include <sched.h>
#include <string.h>

const struct slat_tlb_entry *slat_tlb_add(struct slat_tlb *tlb, uint64_t gpa, unsigned int level,
					  uint64_t hpa, unsigned int allowed)
{
	uint64_t number = gpa >> tlb->format->shift[level];
	struct slat_tlb_entry *entry = &tlb->entries[level][number % SLAT_TLB_SETS];

	entry->number = number;
	entry->offset = hpa - slat_round_down(tlb->format, gpa, level);
	entry->allowed = allowed;
	return entry;
}

static void flush_range(struct slat_tlb *tlb, struct slat_range range)
{
	for (unsigned int level = 0; level <= tlb->format->max_leaf_level; level++) {
		uint64_t first = range.start.value >> tlb->format->shift[level];
		uint64_t last = (range.start.value + range.bytes - 1) >> tlb->format->shift[level];
		uint64_t sets = slat_min(last - first + 1, SLAT_TLB_SETS);

		for (uint64_t set = first; set < first + sets; set++) {
			struct slat_tlb_entry *entry = &tlb->entries[level][set % SLAT_TLB_SETS];

			if (entry->number >= first && entry->number <= last)
				entry->allowed = 0;
		}
	}
}

static void flush_all(struct slat_tlb *tlb)
{
	memset(tlb->entries, 0, (tlb->format->max_leaf_level + 1) * sizeof(tlb->entries[0]));
}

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
	bool overcommitted = vcpus > shootdowns->cpus;

	if (!vcpus)
		return;
	if (overcommitted)
		__atomic_fetch_add(&shootdowns->overcommitted_flushers, 1, __ATOMIC_RELAXED);
	slat_section_fence(posix->membarrier);
	for (struct slat_posix_thread *other = slat_first_thread(posix); other; other = other->next)
		slat_section_wait(&other->access, posix->membarrier);
	if (overcommitted)
		__atomic_fetch_sub(&shootdowns->overcommitted_flushers, 1, __ATOMIC_RELAXED);
}

/*
 * There is no paging-structure cache, and a walk lies inside an access, so waiting for accesses
 * covers flush->tables too.
 */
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

	/* An access either sees the new count and flushes its TLB, or is waited for here. */
	slat_wait_for_accesses(posix);
}

void slat_tlb_apply_shootdowns(const struct slat_shootdowns *shootdowns, struct slat_tlb *tlb)
{
	uint64_t posted = __atomic_load_n(&shootdowns->posted, __ATOMIC_SEQ_CST);

	for (uint64_t next = tlb->flushes; next < posted; next++) {
		const struct slat_range *slot = &shootdowns->ring[next % SLAT_SHOOTDOWN_RING];
		uint64_t start = __atomic_load_n(&slot->start.value, __ATOMIC_ACQUIRE);
		uint64_t bytes = __atomic_load_n(&slot->bytes, __ATOMIC_ACQUIRE);

		/*
		 * A flusher may be reusing this ring slot, so that the range is torn. It has then
		 * already seen this many posted, and so do we: flush the whole TLB instead.
		 */
		if (__atomic_load_n(&shootdowns->posted, __ATOMIC_RELAXED) >=
		    next + SLAT_SHOOTDOWN_RING) {
			flush_all(tlb);
			break;
		}
		flush_range(tlb, SLAT_RANGE(start, bytes));
	}
	tlb->flushes = posted;
}
