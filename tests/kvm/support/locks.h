/* SPDX-License-Identifier: MIT */
/* How often mmu_lock is taken, in all VMs together. Needs the debug kernel's lock statistics. */
#ifndef SUPPORT_LOCKS_H
#define SUPPORT_LOCKS_H

#include <stdint.h>

void start_counting_locks(void);

/* For reading or for writing. */
uint64_t locks_taken(void);
uint64_t write_locks_taken(void);

#endif
