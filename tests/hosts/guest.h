/* SPDX-License-Identifier: MIT */
/* A guest on the POSIX host, with one slot of RAM at address 0, one vCPU and one housekeeper. */
#ifndef TESTS_HOSTS_GUEST_H
#define TESTS_HOSTS_GUEST_H

#include "hosts.h"

/* At least two huge pages. */
#define RAM_PAGES (entries_at(0) > 512 ? 2 * entries_at(0) : 1024U)

struct guest {
	struct slat_posix *posix;
	struct slat_posix_thread *thread;
	struct slat_agent *agent;
	struct slat_vcpu *vcpu;
	struct slat_slot *slot;
	char *ram;
};

extern struct guest guest;

/* Fills in the size and the format. */
void start_guest(struct slat_posix_config config);
/* Checks the VM first. */
void stop_guest(void);

uint64_t read_word(uint64_t gpa);
void write_word(uint64_t gpa, uint64_t value);
struct slat_vcpu_stats vcpu_stats(void);
struct slat_translation leaf_at(uint64_t gpa);

static inline struct slat_hva hva_of(uint64_t gpa)
{
	return SLAT_HVA((uintptr_t)guest.ram + gpa);
}

/* Begins and ends an invalidation of the page. */
void invalidate(uint64_t gpa);

#endif
