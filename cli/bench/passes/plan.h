/* SPDX-License-Identifier: MIT */
/* What the user asked for, of the experiments that are made of passes. */
#ifndef CLI_BENCH_PASSES_PLAN_H
#define CLI_BENCH_PASSES_PLAN_H

#include <jansson.h>
#include <stdint.h>

#include "arguments.h"
#include "bench/guest_limits.h"
#include "bench/request.h"

#define MAX_ITERATIONS 1000U
#define SHRINK "lower --bytes or --vcpus, or add --overlap"

enum workload {
	WORKLOAD_EXECUTE,
	WORKLOAD_DIRTY,
	WORKLOAD_NUMA,
};

/* What becomes of a huge page when a small one is needed inside it. */
enum split {
	SPLIT_DROP,
	SPLIT_FAULT,
	SPLIT_EAGER,
	SPLIT_ADAPTIVE,
};

/* How writes are learnt of. */
enum logging {
	LOGGING_PROTECT,
	LOGGING_SCAN,
	/* No user can choose these. */
	LOGGING_PML,
	LOGGING_UNSETTLED,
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
extern const char *const split_names[], *const logging_names[], *const source_names[];

struct plan {
	const struct request *request;
	enum workload workload;
	const struct backend *backend;
	uint64_t bytes_per_vcpu;
	bool overlap;
	enum source source;
	unsigned int iterations;
	enum logging logging;
	/* WORKLOAD_NUMA only. */
	const struct topology *topology;

	/* Every combination of these is a trial, on a new guest. */
	struct list vcpus;
	struct list write_percents;
	struct list splits;
	struct list placements;

	/* The back end settles these, and @logging and @splits if the user did not. */
	uint64_t page_bytes;
	uint64_t host_page_bytes;
};

struct trial {
	const struct plan *plan;
	unsigned int vcpus;
	unsigned int write_percent;
	enum split split;
	/* WORKLOAD_NUMA only. A trial that counts remote walks is not timed. */
	bool placed;
	bool counts_walks;
};

extern const struct option plan_options[];
#define OPTION_LOG FIRST_OWN_OPTION
#define OPTION_SPLIT (OPTION_LOG + 1)
#define PLAN_LETTERS "v:b:os:w:i:"

void plan_print_usage(void);
struct plan plan_parse(struct request *request, enum workload workload);

/* The steps of plan_parse(), for an experiment with more options. */
struct plan plan_begin(const struct request *request, enum workload workload);
void plan_take_option(struct plan *plan, int option, const char *value);
void plan_settle(struct plan *plan);

/* Records the settings, once the back end has completed them. */
void plan_describe(const struct plan *plan);

/* For a host with these sizes of base, transparent huge and default hugetlb pages. */
uint64_t source_page_bytes(enum source source, uint64_t page_bytes, uint64_t thp_bytes,
			   uint64_t hugetlb_bytes);

/* One vCPU's region, in whole pages; with a topology, in whole host pages. */
uint64_t plan_region_bytes(const struct plan *plan);
/* All regions, in whole host pages. */
uint64_t plan_guest_bytes(const struct plan *plan, unsigned int vcpus);

/* Ends the process if the largest guest of the plan is too large. */
void plan_must_fit_addresses(const struct plan *plan, uint64_t address_space);

/* Runs every combination of the lists, in the order of the table: row by row, and from left to
 * right. */
void sweep_run(const struct plan *plan);

/* @results has the same measurements for each trial, one trial after another, row by row. */
void table_print(const struct plan *plan, const json_t *results);

#endif
