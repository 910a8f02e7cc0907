// SPDX-License-Identifier: MIT
#include "arguments.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fail.h"

bool asks_for_help(const char *argument)
{
	return !strcmp(argument, "--help") || !strcmp(argument, "-h") || !strcmp(argument, "help");
}

int next_option(int argc, char **argv, const char *letters, const struct option *known,
		const char *command)
{
	int option = getopt_long(argc, argv, letters, known, NULL);
	const char *typed = argv[optind - 1];

	if (option == ':')
		refuse("%s needs a value; see 'slat %s --help'", typed, command);
	if (option != '?')
		return option;
	/* As in '-o out.json' or '--output out.json', to a command that prints its JSON. */
	for (; known->name && optind < argc; known++)
		if (!strcmp(known->name, "json") && (optopt == 'o' || !strcmp(typed, "--output")))
			refuse_json_name(argv[optind]);
	/* Inside a cluster of letters, optind has not moved on yet. */
	if (optopt < 0)
		refuse("no option has a letter outside ASCII; see 'slat %s --help'", command);
	if (optopt == ':' || (optopt && isascii(optopt) && !strchr(letters, optopt)))
		refuse("there is no option -%c; see 'slat %s --help'", optopt, command);
	if (optopt && strchr(typed, '='))
		refuse("%s: this option takes no value; see 'slat %s --help'", typed, command);
	refuse("there is no option %s; see 'slat %s --help'", typed, command);
}

void refuse_json_name(const char *word)
{
	if (strcasestr(word, ".json"))
		refuse("no option names a file for the results; write '--json > %s'", word);
}

unsigned int parse_number(const char *option, const char *text, unsigned int min, unsigned int max)
{
	char *end;
	/* It saturates, and so an overflow is too large as well. */
	unsigned long number = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || number < min || number > max)
		refuse("%s cannot be '%s'; give a whole number from %u to %u", option, text, min,
		       max);
	return (unsigned int)number;
}

unsigned int parse_choice(const char *option, const char *text, const char *const *names)
{
	char all[512] = "";

	for (unsigned int i = 0; names[i]; i++) {
		size_t used = strlen(all);

		if (!strcasecmp(text, names[i]))
			return i;
		snprintf(all + used, sizeof(all) - used, "%s%s", i ? ", " : "", names[i]);
	}
	refuse("%s cannot be '%s'; choose from %s", option, text, all);
}

bool list_has(const struct list *list, unsigned int item)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == item)
			return true;
	return false;
}

unsigned int list_max(const struct list *list)
{
	unsigned int max = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] > max)
			max = list->items[i];
	return max;
}

static void append(struct list *list, const char *option, unsigned int item)
{
	if (list_has(list, item))
		return;
	if (list->count == LIST_MAX)
		refuse("%s has more than %d values; make several runs", option, LIST_MAX);
	list->items[list->count++] = item;
}

/* The text up to the next comma, without the spaces around it; NULL after the last. */
static char *next_item(char **rest)
{
	char *item = strsep(rest, ",");

	if (!item)
		return NULL;
	item += strspn(item, " ");
	for (char *end = item + strlen(item); end > item && end[-1] == ' ';)
		*--end = '\0';
	return item;
}

struct list parse_numbers(const char *option, const char *text, unsigned int min, unsigned int max)
{
	char *copy = must_have(strdup(text)), *rest = copy;
	struct list list = {};

	for (char *item; (item = next_item(&rest));)
		append(&list, option, parse_number(option, item, min, max));
	free(copy);
	return list;
}

struct list parse_choices(const char *option, const char *text, const char *const *names)
{
	char *copy = must_have(strdup(text)), *rest = copy;
	struct list list = {};

	for (char *item; (item = next_item(&rest));)
		append(&list, option, parse_choice(option, item, names));
	free(copy);
	return list;
}
