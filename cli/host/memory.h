/* SPDX-License-Identifier: MIT */
/* Whether this machine has room for a run. */
#ifndef CLI_HOST_MEMORY_H
#define CLI_HOST_MEMORY_H

#include <stdint.h>

/* A line of /proc/meminfo, such as "SwapFree:". */
uint64_t meminfo_bytes(const char *label);

/* Ends the process, with @remedy, if less is available. */
void memory_must_have(uint64_t bytes, const char *what_for, const char *remedy);

#endif
