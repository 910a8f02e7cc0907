/* SPDX-License-Identifier: MIT */
/* Runs part of the command as if it were a process of its own. */
#ifndef TESTS_FUZZ_PROCESS_H
#define TESTS_FUZZ_PROCESS_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The status of a run that stop_process() has ended. */
#define STOPPED (-1)

/* Both texts last until the next run. */
struct outcome {
	int status;
	char *output;
	char *errors;
};

/* On standard error, wherever the command's is going. */
#define expect(condition, ...)                                                                     \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			dprintf(2, __VA_ARGS__);                                                   \
			dprintf(2, "\nnot true: %s\n", #condition);                                \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* Aborts unless a failure has its one line and no output, and a success has freed its memory. */
struct outcome run_process(void (*body)(void));
/* The command's main(), with the arguments in @words, which ends with NULL. */
struct outcome run_command(char **words);
__attribute__((noreturn)) void stop_process(void);

#endif
