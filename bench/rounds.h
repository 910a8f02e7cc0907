/* SPDX-License-Identifier: MIT */
/* The order in which passes are taken. */
#ifndef BENCH_ROUNDS_H
#define BENCH_ROUNDS_H

#include <stddef.h>

#include "options.h"
#include "pass.h"

struct samples {
	const struct row *row;
	unsigned int count;
	struct pass passes[SIDES][MAX_PASSES];
	/* The best pass of the bare loop, or NAN. */
	double bare_ns;
};

/* Fills in the passes of each of the @chosen, which has its row. */
void run_rounds(const struct options *options, struct samples *chosen, size_t count);

#endif
