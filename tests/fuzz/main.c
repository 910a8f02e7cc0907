/* SPDX-License-Identifier: MIT */
/* libFuzzer's entry points. It leaves arguments that start with two dashes to us. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

#define TARGET_OPTION "--target="

static const struct target *target;
static uint64_t executions, operations;

static void print_counts(void)
{
	printf("%-10s %9" PRIu64 " executions %10" PRIu64 " operations\n", target->name, executions,
	       operations);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *option = *argc > 1 ? (*argv)[1] : "";

	for (target = targets; target->name; target++)
		if (!strncmp(option, TARGET_OPTION, strlen(TARGET_OPTION)) &&
		    !strcmp(option + strlen(TARGET_OPTION), target->name))
			break;
	if (!target->name) {
		fputs("The first argument must be one of:\n", stderr);
		for (target = targets; target->name; target++)
			fprintf(stderr, "  " TARGET_OPTION "%s\n", target->name);
		exit(EXIT_FAILURE);
	}
	/* No test is running that cmocka could unwind to, and libFuzzer saves what aborts. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	return atexit(print_counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t bytes)
{
	executions++;
	operations += target->run(input, bytes);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t bytes, size_t room, unsigned int seed)
{
	return target->mutate ? target->mutate(input, bytes, room, seed)
			      : LLVMFuzzerMutate(input, bytes, room);
}
