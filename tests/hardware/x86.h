/* SPDX-License-Identifier: MIT */
/* x86's two layouts. */
#ifndef TESTS_X86_H
#define TESTS_X86_H

#include "arch.h"

struct decoded decode_ept(uint64_t entry, unsigned int level);
struct decoded decode_npt(uint64_t entry, unsigned int level);

#endif
