/* SPDX-License-Identifier: MIT */
/* What the user asked slat bench for. */
#ifndef CLI_BENCH_PLAN_H
#define CLI_BENCH_PLAN_H

#include <stdint.h>

#include "arguments.h"

#define MAX_VCPUS 1024U
#define MAX_ITERATIONS 1000U

/* Where the guest's memory starts: aligned for any page size, and clear of x86's devices. */
#define GUEST_BASE (4ULL << 30)

enum experiment {
	EXPERIMENT_EXECUTE,
	EXPERIMENT_DIRTY,
};

/* What becomes of a huge page when a small one is needed inside it. */
enum split {
	SPLIT_DROP,
	SPLIT_FAULT,
	SPLIT_EAGER,
};

/* The host memory behind the guest, named as in Linux's selftests. */
enum source {
	SOURCE_ANONYMOUS,
	SOURCE_THP,
	SOURCE_HUGETLB,
	SOURCE_HUGETLB_2M,
	SOURCE_HUGETLB_1G,
	SOURCE_SHMEM,
	SOURCE_SHARED_HUGETLB,
};

/* Each ends with NULL. */
extern const char *const experiment_names[], *const split_names[], *const source_names[];

struct plan {
	enum experiment experiment;
	const struct backend *backend;
	uint64_t bytes_per_vcpu;
	bool overlap;
	enum source source;
	/* As typed, or NULL. */
	const char *format;
	unsigned int iterations;
	bool set_parameters;
	bool json;
	const char *label;

	/* Every combination of these is a trial, on a new guest. */
	struct list vcpus;
	struct list write_percents;
	struct list splits;

	/* The back end settles these, and @splits if the user left it empty. */
	uint64_t page_bytes;
	uint64_t host_page_bytes;
};

struct trial {
	const struct plan *plan;
	unsigned int vcpus;
	unsigned int write_percent;
	enum split split;
};

/* From "bench" on. False if it printed help instead. */
bool plan_parse(struct plan *plan, int argc, char **argv);

/* For a host whose default hugetlb page has @hugetlb_bytes. */
uint64_t source_page_bytes(enum source source, uint64_t page_bytes, uint64_t hugetlb_bytes);

/* One vCPU's region, in whole pages. */
uint64_t plan_region_bytes(const struct plan *plan);
/* All regions, in whole host pages. */
uint64_t plan_guest_bytes(const struct plan *plan, unsigned int vcpus);

/* Each ends the process if the largest guest of the plan is too large. */
void plan_must_fit_addresses(const struct plan *plan, uint64_t address_space);
void plan_must_fit_memory(const struct plan *plan, uint64_t needed, const char *what_for);

#endif
