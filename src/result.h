/* SPDX-License-Identifier: MIT */
#ifndef SLAT_SRC_RESULT_H
#define SLAT_SRC_RESULT_H

#include <slat/types.h>

/* Where a layer passes arguments that it has checked to a call that needs no memory. */
static inline void slat_cannot_fail(enum slat_result result)
{
	if (result != SLAT_OK)
		__builtin_trap();
}

#endif
