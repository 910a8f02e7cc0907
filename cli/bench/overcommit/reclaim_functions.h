/* SPDX-License-Identifier: MIT */
/* Where the running kernel has the functions that reclaim a cgroup's pages, and that age them. */
#ifndef CLI_BENCH_OVERCOMMIT_RECLAIM_FUNCTIONS_H
#define CLI_BENCH_OVERCOMMIT_RECLAIM_FUNCTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_RECLAIM_FUNCTIONS 8

struct function {
	uint64_t start, end;
	bool ages;
};

struct reclaim_functions {
	struct function all[MAX_RECLAIM_FUNCTIONS];
	/* 0 if the kernel hides its addresses. */
	size_t count;
};

struct reclaim_functions reclaim_functions_find(void);

#endif
