/* SPDX-License-Identifier: MIT */
/* Runs one row on one side, and checks the result. */
#ifndef BENCH_PASS_H
#define BENCH_PASS_H

#include "rows/row.h"

struct pass {
	double ns_per_page;
	uint64_t flushes;
};

struct pass time_pass(const struct row *row, const struct side *side, uint64_t pages);

/* On a small guest. Checks what a timed pass cannot afford to, and pages the code in. */
void rehearse(const struct row *row, const struct side *side);

#endif
