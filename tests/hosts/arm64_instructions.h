/* SPDX-License-Identifier: MIT */
/* Included ahead of a file of the bare-metal host, this turns its instructions into calls. */
#ifndef TESTS_HOSTS_ARM64_INSTRUCTIONS_H
#define TESTS_HOSTS_ARM64_INSTRUCTIONS_H

#include "arch/arm64/system.h"

#undef get
#undef execute
#undef execute_on
#define get(name) read_register(#name)
#define execute(instructions) run_instructions(instructions, 0)
#define execute_on(instruction, value) run_instructions(instruction, value)

uint64_t read_register(const char *name);
void run_instructions(const char *instructions, uint64_t operand);

#endif
