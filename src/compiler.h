/* SPDX-License-Identifier: MIT */
/* What differs between compilers' targets, and hints, under names that no embedder's headers
 * define. */
#ifndef SLAT_SRC_COMPILER_H
#define SLAT_SRC_COMPILER_H

#define SLAT_INLINE static inline __attribute__((__always_inline__))
#define SLAT_NOINLINE __attribute__((__noinline__))
#define slat_likely(condition) __builtin_expect(!!(condition), 1)
#define slat_unlikely(condition) __builtin_expect(!!(condition), 0)

/* Without the instructions, GCC's built-ins call a runtime that an embedder may not have. */
#if defined(__riscv) && !defined(__riscv_zbb)
#define SLAT_HAS_BIT_SCAN 0
#else
#define SLAT_HAS_BIT_SCAN 1
#endif

/* A flag that is exchanged atomically. RISC-V cannot do that to a byte. */
typedef unsigned int slat_flag;

#endif
