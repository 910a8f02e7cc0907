/* SPDX-License-Identifier: MIT */
/* For every experiment that runs on the library. */
#ifndef CLI_BENCH_SOFT_H
#define CLI_BENCH_SOFT_H

#include <slat/softmmu.h>

#include "fail.h"

static inline void expect_ok(enum slat_result result, const char *what)
{
	if (result == SLAT_NO_MEMORY)
		fail("out of memory for %s; lower --bytes or --vcpus", what);
	if (result != SLAT_OK)
		fail("%s: %s; report this as a bug of slat", what, slat_result_text(result));
}

#endif
