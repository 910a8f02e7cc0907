/* SPDX-License-Identifier: MIT */
/*
 * How to write a routine for vcpu_call(). Only the routines' own code reaches the guest, at another
 * address. So they have no data and call nothing else, and their files are built without vector
 * registers, jump tables, sanitizers or a stack protector.
 */
#ifndef HARNESS_GUEST_H
#define HARNESS_GUEST_H

#include <stdbool.h>
#include <stdint.h>

#include "paging.h"

#define GUEST_ROUTINE __attribute__((section("guest_text")))
/* The guest has no copy of a function that was left out of line. */
#define GUEST_INLINE static inline __attribute__((always_inline))

#define GUEST_RETURN_OPCODE 0xc3

/* The linker's bounds of the code that is copied into the guest. */
extern const char __start_guest_text[], __stop_guest_text[];

/* A random word for the page at @gpa, which the host can predict. */
GUEST_INLINE uint64_t pattern_word(uint64_t gpa, uint64_t seed)
{
	uint64_t word = (gpa + 1) * 0x9e3779b97f4a7c15 + seed;

	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

/* Calls the routine in rax, and halts. */
void guest_entry(void);

#endif
