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

/*
 * Makes this CPU's stores so far visible to every table walker. On arm64 and POWER, an ordinary
 * barrier or lock orders them only for loads, and a later walk may still find the old entry. x86
 * needs nothing, and RISC-V a fence on each hart, which only the host can arrange.
 */
#ifdef SLAT_PAUSE_POINTS
/* The tests' own hardware supplies it. */
void slat_walker_barrier(void);
#else
SLAT_INLINE void slat_walker_barrier(void)
{
#if defined(__aarch64__)
	__asm__ volatile("dsb ishst" : : : "memory");
#elif defined(__powerpc64__)
	__asm__ volatile("ptesync" : : : "memory");
#endif
}
#endif

/* A flag that is exchanged atomically. RISC-V cannot do that to a byte. */
typedef unsigned int slat_flag;

#endif
