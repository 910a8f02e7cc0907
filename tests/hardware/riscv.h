/* SPDX-License-Identifier: MIT */
/* RISC-V's G-stage. Whether it has Svpbmt, and Svadu or Svade, is up to the format under test. */
#ifndef TESTS_RISCV_H
#define TESTS_RISCV_H

#include "arch.h"

#define RISCV_A BIT(6)
#define RISCV_D BIT(7)

struct decoded decode_riscv(uint64_t entry, unsigned int level);

#endif
