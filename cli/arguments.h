/* SPDX-License-Identifier: MIT */
/* Reading the command line. What cannot be read is refused, under the name of its @option. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

#define LIST_MAX 16

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* In the order typed, and without repeats. */
struct list {
	unsigned int items[LIST_MAX];
	size_t count;
};

bool asks_for_help(const char *argument);

/* getopt_long(), but it refuses what is wrong. @letters starts with a colon. */
int next_option(int argc, char **argv, const char *letters, const struct option *known,
		const char *command);

/* For a stray @word: refuses the name of a JSON file, and says how to save one. */
void refuse_json_name(const char *word);

unsigned int parse_number(const char *option, const char *text, unsigned int min, unsigned int max);
struct list parse_numbers(const char *option, const char *text, unsigned int min, unsigned int max);

/* Indexes into @names, which ends with NULL. */
unsigned int parse_choice(const char *option, const char *text, const char *const *names);
struct list parse_choices(const char *option, const char *text, const char *const *names);

bool list_has(const struct list *list, unsigned int item);
unsigned int list_max(const struct list *list);

#endif
