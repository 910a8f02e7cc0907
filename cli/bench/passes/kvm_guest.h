/* SPDX-License-Identifier: MIT */
/* The code that runs inside KVM's guest. */
#ifndef CLI_BENCH_PASSES_KVM_GUEST_H
#define CLI_BENCH_PASSES_KVM_GUEST_H

#include <stdint.h>

/* Takes the members of a struct pass over 4 KiB pages. */
void guest_pass(uint64_t gpa, uint64_t pages, uint64_t write_percent, uint64_t seed,
		uint64_t otherwise);

#endif
