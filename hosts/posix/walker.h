/* SPDX-License-Identifier: MIT */
/* The walker: what hardware does on a TLB miss. */
#ifndef SLAT_POSIX_WALKER_H
#define SLAT_POSIX_WALKER_H

#include "vcpu.h"

enum slat_walk_end {
	SLAT_WALK_CACHED,
	SLAT_WALK_FAULT,
	/* Nothing was changed. */
	SLAT_WALK_PML_FULL,
};

/* Inside an access. Marks the leaf accessed, and dirty for a write, and caches it as @cached. */
enum slat_walk_end slat_vcpu_walk(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
				  const struct slat_tlb_entry **cached);

#endif
