/* SPDX-License-Identifier: MIT */
/* A VM on the POSIX host whose memory is only addresses, which equal the guest's. */
#ifndef TESTS_HOSTS_BARE_MACHINE_H
#define TESTS_HOSTS_BARE_MACHINE_H

#include "guest.h"

/* Of the default format. */
#define PAGE_BYTES BIT(12)
#define BLOCK_BYTES BIT(21)
#define BLOCKS 96U

struct machine {
	struct slat_posix *posix;
	struct slat_vcpu *vcpu;
	struct slat_agent *agent;
	struct slat_slot *slot;
};

struct machine start_machine(struct slat_posix_config config);
void stop_machine(struct machine *machine);
struct slat_vm_stats stats_of(const struct machine *machine);
/* Reads one page of each block, and returns the walks that were remote. */
uint64_t read_blocks(const struct machine *machine, unsigned int page);

#endif
