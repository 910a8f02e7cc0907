/* SPDX-License-Identifier: MIT */
/* TLBs and caches. */
#include "arch/arch.h"
#include "runtime/console.h"
#include "sbi.h"

/* Beyond this, dropping all of the guest's translations is cheaper. */
#define MOST_FLUSHED_BYTES (256UL << 10)

/*
 * Fences are local, so the firmware interrupts each hart, and waits for it. A fence by address
 * orders only leaves: an unlinked table needs one for the whole VMID.
 */
void arch_flush(const struct slat_flush *stale)
{
	const bool whole = stale->tables || stale->range.bytes > MOST_FLUSHED_BYTES;

	require(!sbi(SBI_REMOTE_FENCE, SBI_HFENCE_GVMA_VMID, SBI_ALL_HARTS,
		     whole ? 0 : stale->range.start.value, whole ? ~0UL : stale->range.bytes, VMID),
		"the remote fence failed");
}

/* This is hfence.gvma with the VMID, which Clang 14 does not know by name. */
void arch_flush_local(const struct slat_flush *stale)
{
	__asm__ volatile(".insn r 0x73, 0, 0x31, x0, x0, %0" : : "r"(VMID) : "memory");
}

/* Data caches are coherent. */
void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	if (work & SLAT_INVALIDATE_CODE)
		require(!sbi(SBI_REMOTE_FENCE, SBI_FENCE_I, SBI_ALL_HARTS),
			"the remote fence failed");
}
