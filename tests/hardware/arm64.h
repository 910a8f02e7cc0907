/* SPDX-License-Identifier: MIT */
/* arm64's stage 2. Its granule, and what VTCR_EL2 enables, are those of the format under test. */
#ifndef TESTS_ARM64_H
#define TESTS_ARM64_H

#include "arch.h"

#define ARM64_S2AP_WRITE BIT(7)
#define ARM64_AF BIT(10)

struct decoded decode_arm64(uint64_t entry, unsigned int level);

#endif
