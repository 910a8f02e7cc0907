/* SPDX-License-Identifier: MIT */
/* The command's targets, each in the file of its name. */
#ifndef TESTS_FUZZ_COMMAND_TARGETS_H
#define TESTS_FUZZ_COMMAND_TARGETS_H

#include "fuzz/target.h"

uint64_t fuzz_arguments(const uint8_t *input, size_t bytes);
uint64_t fuzz_values(const uint8_t *input, size_t bytes);
uint64_t fuzz_report(const uint8_t *input, size_t bytes);
uint64_t fuzz_kernel(const uint8_t *input, size_t bytes);

/* Mostly keeps the JSON whole, and changes one of its values. */
size_t mutate_json(uint8_t *input, size_t bytes, size_t room, unsigned int seed);

#endif
