/* SPDX-License-Identifier: MIT */
/* Hints to the compiler, under names that no embedder's headers define. */
#ifndef SLAT_SRC_COMPILER_H
#define SLAT_SRC_COMPILER_H

#define SLAT_INLINE static inline __attribute__((__always_inline__))
#define SLAT_NOINLINE __attribute__((__noinline__))
#define slat_likely(condition) __builtin_expect(!!(condition), 1)
#define slat_unlikely(condition) __builtin_expect(!!(condition), 0)

#endif
