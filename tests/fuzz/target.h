/* SPDX-License-Identifier: MIT */
/* What a fuzzing program consists of. main.c gives libFuzzer the one that --target=NAME names. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

struct target {
	const char *name;
	/* Returns the operations that it made. Aborts if a property does not hold. */
	uint64_t (*run)(const uint8_t *input, size_t bytes);
	/* Optional, and like LLVMFuzzerMutate(). */
	size_t (*mutate)(uint8_t *input, size_t bytes, size_t room, unsigned int seed);
};

/* Each program defines this. It ends with {}. */
extern const struct target targets[];

/* libFuzzer's own mutations. Returns the new length. */
size_t LLVMFuzzerMutate(uint8_t *input, size_t bytes, size_t room);

#endif
