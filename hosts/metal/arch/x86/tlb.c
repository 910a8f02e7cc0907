/* SPDX-License-Identifier: MIT */
/*
 * TLBs and caches. Neither vendor can flush another CPU: it has to be made to leave the guest, and
 * flushes itself on its way back in.
 */
#include "runtime/sync.h"
#include "x86.h"

static struct {
	/* Entries and exits together, so it is odd while the CPU may be in the guest. */
	uint64_t crossings;
	bool must_flush;
} cpus[CPUS];

/*
 * This counts the entry and then reads must_flush; arch_flush() does the reverse. So either this
 * flushes, or that sends an interrupt, which stays pending until it has ended the guest's run.
 */
bool x86_before_entry(size_t cpu)
{
	const bool is_first = increment(cpus[cpu].crossings) == 1;

	return exchange(cpus[cpu].must_flush, false) || is_first;
}

void x86_after_exit(size_t cpu)
{
	increment(cpus[cpu].crossings);
	x86_take_interrupts();
}

/* A CPU that is outside the guest is not waited for, so it may be waiting for the lock. */
void x86_kick_all(void)
{
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		const uint64_t crossings = load(cpus[cpu].crossings);

		if (crossings % 2) {
			x86_interrupt(cpu);
			wait_until(load(cpus[cpu].crossings) != crossings);
		}
	}
}

/* Neither vendor can flush by guest-physical address. */
void arch_flush(const struct slat_flush *stale)
{
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		store(cpus[cpu].must_flush, true);
	x86_kick_all();
}

/* A fault has already dropped the translation that caused it. */
void arch_flush_local(const struct slat_flush *stale)
{
}

/* Both caches are coherent. */
void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work)
{
}
