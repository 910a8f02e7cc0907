/* SPDX-License-Identifier: MIT */
/* Calls of the firmware. */
#ifndef METAL_RISCV_SBI_H
#define METAL_RISCV_SBI_H

#include <slat/port.h>

#define SBI_HART_STATE 0x48534dUL
#define SBI_HART_START 0UL

#define SBI_REMOTE_FENCE 0x52464e43UL
#define SBI_FENCE_I 0UL
#define SBI_HFENCE_GVMA_VMID 3UL

/* As a set of harts: a mask, and a first hart that stands for all of them. */
#define SBI_ALL_HARTS 0, ~0UL

/* Takes up to five arguments, and returns 0 or an error. */
#define sbi(extension, function, ...)                                                              \
	sbi_call(extension, function, (const uint64_t[5]){ __VA_ARGS__ })

static inline uint64_t sbi_call(uint64_t extension, uint64_t function, const uint64_t arguments[5])
{
	register uint64_t a0 __asm__("a0") = arguments[0];
	register uint64_t a1 __asm__("a1") = arguments[1];
	register uint64_t a2 __asm__("a2") = arguments[2];
	register uint64_t a3 __asm__("a3") = arguments[3];
	register uint64_t a4 __asm__("a4") = arguments[4];
	register uint64_t a6 __asm__("a6") = function;
	register uint64_t a7 __asm__("a7") = extension;

	__asm__ volatile("fence; ecall"
			 : "+r"(a0), "+r"(a1)
			 : "r"(a2), "r"(a3), "r"(a4), "r"(a6), "r"(a7)
			 : "memory");
	return a0;
}

#endif
