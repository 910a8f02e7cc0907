/* SPDX-License-Identifier: MIT */
/* TLBs and caches. tlbie reaches every CPU. */
#include "arch/arch.h"

/* In RB, in place of an address. */
#define WHOLE_PARTITION 0x800UL

enum what {
	TRANSLATIONS = 0,
	TRANSLATIONS_AND_WALK_CACHES = 2,
};

enum scope {
	PARTITION_SCOPED,
	PROCESS_SCOPED,
};

/* Clang 14 does not know the form with five operands. */
#define tlbie(rb, what, scope)                                                                     \
	__asm__ volatile(".long 0x7c010264 | %0 << 21 | %1 << 18 | %2 << 17 | %3 << 11"            \
			 :                                                                         \
			 : "r"(VMID), "i"(what), "i"(scope), "r"(rb)                               \
			 : "memory")

void arch_flush(const struct slat_flush *stale)
{
	const uint64_t bytes = stale->range.bytes;

	__asm__ volatile("ptesync" : : : "memory");
	/* A page is found only under its own size, and 4 KiB is encoded as 0. */
	if (!stale->tables && stale->leaf_level == 0 && bytes == 4096)
		tlbie(stale->range.start.value, TRANSLATIONS, PARTITION_SCOPED);
	else
		tlbie(WHOLE_PARTITION, TRANSLATIONS_AND_WALK_CACHES, PARTITION_SCOPED);
	/* Entries that combine both stages are not found by guest-physical address. */
	__asm__ volatile("eieio; tlbsync; ptesync" : : : "memory");
	tlbie(WHOLE_PARTITION, TRANSLATIONS, PROCESS_SCOPED);
	__asm__ volatile("eieio; tlbsync; ptesync" : : : "memory");
}

void arch_flush_local(const struct slat_flush *stale)
{
	arch_flush(stale);
}

/* Caches are coherent on POWER9: one icbi, of any address, drops what was fetched ahead. */
void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	if (work & SLAT_INVALIDATE_CODE)
		__asm__ volatile("sync; icbi 0, %0; sync; isync" : : "r"(start.value) : "memory");
}
