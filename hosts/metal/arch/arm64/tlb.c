/* SPDX-License-Identifier: MIT */
/* TLBs and caches. TLBI acts on the VMID in VTTBR_EL2, and its "is" forms reach every CPU. */
#include "arch/arch.h"
#include "system.h"

/* TLBI counts in these, whatever the granule. */
#define UNIT 4096U
/* Beyond this, dropping all of the guest's translations is cheaper. */
#define MOST_UNITS 512U

void arch_flush(const struct slat_flush *stale)
{
	const uint64_t first = stale->range.start.value / UNIT;
	const uint64_t units = stale->range.bytes / UNIT;

	execute("dsb ishst");
	if (units > MOST_UNITS) {
		execute("tlbi vmalls12e1is");
	} else {
		/* This form drops the walk caches on the way to each address too. */
		for (uint64_t i = 0; i < units; i++)
			execute_on("tlbi ipas2e1is", first + i);
		/* Entries that combine both stages are not found by guest-physical address. */
		execute("dsb ish; tlbi vmalle1is");
	}
	execute("dsb ish; isb");
}

void arch_flush_local(const struct slat_flush *stale)
{
	(void)stale;
	execute("dsb nshst; tlbi vmalls12e1; dsb nsh; isb");
}

void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	const uint64_t line = 4UL << nibble(get(ctr_el0), 16);

	/*
	 * New code must reach memory before the old is dropped, so clean in either case. Evict too:
	 * a line that stayed would hide what a guest writes while its caches are off.
	 */
	for (uint64_t done = 0; done < bytes; done += line)
		execute_on("dc civac", start.value + done);
	execute("dsb sy");
	if (work & SLAT_INVALIDATE_CODE)
		execute("ic ialluis; dsb ish; isb");
}
