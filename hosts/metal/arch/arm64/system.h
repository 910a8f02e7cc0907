/* SPDX-License-Identifier: MIT */
/* System registers and instructions. */
#ifndef METAL_ARM64_SYSTEM_H
#define METAL_ARM64_SYSTEM_H

#include <slat/port.h>

#define get(name)                                                                                  \
	({                                                                                         \
		uint64_t value_;                                                                   \
		__asm__ volatile("mrs %0, " #name : "=r"(value_));                                 \
		value_;                                                                            \
	})

#define set(name, value) execute_on("msr " #name, value)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): assembly must be a bare string. */
#define execute(instructions) __asm__ volatile(instructions : : : "memory")
#define execute_on(instruction, value)                                                             \
	__asm__ volatile(instruction ", %0" : : "r"((uint64_t)(value)) : "memory")

/* Identification registers are made of these. */
static inline unsigned int nibble(uint64_t value, unsigned int shift)
{
	return value >> shift & 15;
}

#endif
