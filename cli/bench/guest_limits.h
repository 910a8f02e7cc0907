/* SPDX-License-Identifier: MIT */
/* How large the guest of any experiment may be. */
#ifndef CLI_BENCH_GUEST_LIMITS_H
#define CLI_BENCH_GUEST_LIMITS_H

#include <stdint.h>

#define MAX_VCPUS 1024U

/* Where the guest's memory starts: aligned for any page size, and clear of x86's devices. */
#define GUEST_BASE (4ULL << 30)

/* Refuses, with @remedy, a guest of @bytes at GUEST_BASE that ends beyond @address_space. */
void guest_must_fit(uint64_t bytes, uint64_t address_space, const char *remedy);

/* A line of /proc/meminfo, such as "SwapFree:". */
uint64_t meminfo_bytes(const char *label);

/* Ends the process, with @remedy, if less is available. */
void memory_must_have(uint64_t bytes, const char *what_for, const char *remedy);

#endif
