/* SPDX-License-Identifier: MIT */
/* For the sides that call the library. */
#ifndef BENCH_SIDES_EXPECT_OK_H
#define BENCH_SIDES_EXPECT_OK_H

#include <slat/types.h>

#include "fail.h"

static inline void expect_ok(enum slat_result result, const char *call)
{
	if (__builtin_expect(result != SLAT_OK, 0))
		fail("%s: %s", call, slat_result_text(result));
}

#endif
