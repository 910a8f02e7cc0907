/* SPDX-License-Identifier: MIT */
/* The least embedder of reclaim.h: its guests only read, so eviction has nothing to store. */
#ifndef TESTS_RECLAIM_RIG_H
#define TESTS_RECLAIM_RIG_H

#include <slat/reclaim.h>

#include "hosts/hosts.h"

struct tenant {
	struct slat_posix *posix;
	/* The reclaimer's. */
	struct slat_posix_thread *thread;
	struct slat_vcpu *vcpu;
	struct slat_reclaim_vm *vm;
	struct slat_area *area;
	char *mapping;
	uint64_t hva;
	uint64_t page_bytes;
	size_t pages;
	/* Calls of slat_vm_age_host(), if the tenant was started with count_questions(). */
	uint64_t questions;
};

extern struct slat_reclaim *reclaim;
/* What the reclaimer has allocated, and how many more allocations succeed. */
extern size_t allocated_bytes, allocations_left;
extern const struct slat_reclaim_config rig_config;

void start_reclaimer(void);
/* Fails if memory has leaked. */
void stop_reclaimer(void);

/* One area behind one slot at address 0. The VM maps it with leaves of up to @leaf_bytes. */
void start_mixed_tenant(struct tenant *tenant, size_t pages, uint64_t page_bytes,
			uint64_t leaf_bytes, slat_reclaim_ager *age);
void start_tenant(struct tenant *tenant, size_t pages);
void stop_tenant(struct tenant *tenant);
slat_reclaim_ager count_questions;
/* The same, but the guest reads every page just before each question. */
slat_reclaim_ager use_everything_first;

static inline struct slat_hva hva_of(const struct tenant *tenant, size_t page)
{
	return SLAT_HVA(tenant->hva + page * tenant->page_bytes);
}

void read_gpa(const struct tenant *tenant, uint64_t gpa);
/* The guest reads @count pages from @first on. */
void use(const struct tenant *tenant, size_t first, size_t count);
void note(const struct tenant *tenant, size_t first, size_t count, enum slat_page_event event);
void next_generation(void);

/* Returns how many bytes went, which is less only if the reclaimer had no more. */
uint64_t evict(uint64_t bytes);

unsigned int age_of(const struct tenant *tenant, size_t page);
size_t count_evicted(const struct tenant *tenant, size_t first, size_t count);
struct slat_reclaim_stats stats_of(const struct tenant *tenant);

extern const struct host_test reclaim_calls[], reclaim_random[], reclaim_policy[],
	reclaim_refaults[], reclaim_interruptions[], swap_tests[], swap_failures[], swap_room[];

#endif
