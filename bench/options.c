/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "studies/study.h"

#define DEFAULT_GUEST_PAGES (16 * PAGES_PER_GIB)

static const struct side *const all_sides[SIDES] = {
	[STOCK] = &stock_side,
	[LIBRARY] = &library_side,
	[MODULE] = &module_side,
};

static void print_help(void)
{
	puts("Usage: bench [--rows NAME,...] [--sides NAME,...] [--passes N] [--guest SIZE]\n"
	     "             [--json FILE]\n\n"
	     "Times slat beside KVM's own MMU: see docs/performance.md.\n\n"
	     "  --rows    rows and studies to run; all by default\n"
	     "  --sides   of kvm, library and module; all by default\n"
	     "  --passes  the best of how many counts; by default, more for quicker rows\n"
	     "  --guest   a multiple of 2M up to 1T, such as 512M; 16G by default\n"
	     "  --json    also write the results to this file\n");
	printf("Rows:");
	for (const struct row *const *row = rows; *row; row++)
		printf(" %s", (*row)->name);
	printf("\nStudies:");
	for (const struct study *const *study = studies; *study; study++)
		printf(" %s", (*study)->name);
	putchar('\n');
}

/* An item of a list ends at a comma, or with the list. */
static size_t item_length(const char *item)
{
	return strcspn(item, ",");
}

static const char *next_item(const char *item)
{
	const char *comma = strchr(item, ',');

	return comma ? comma + 1 : NULL;
}

static bool item_is(const char *item, const char *name)
{
	return item_length(item) == strlen(name) && !strncmp(item, name, strlen(name));
}

bool is_chosen(const struct options *options, const char *name)
{
	for (const char *item = options->rows; item; item = next_item(item))
		if (item_is(item, name))
			return true;
	return !options->rows;
}

static bool is_row_or_study(const char *item)
{
	for (const struct row *const *row = rows; *row; row++)
		if (item_is(item, (*row)->name))
			return true;
	for (const struct study *const *study = studies; *study; study++)
		if (item_is(item, (*study)->name))
			return true;
	return false;
}

static const char *parse_rows(const char *list)
{
	for (const char *item = list; item; item = next_item(item))
		if (!is_row_or_study(item))
			refuse("--rows: there is no row or study '%.*s'; --help lists them",
			       (int)item_length(item), item);
	return list;
}

static void parse_sides(const char *list, const struct side *sides[SIDES])
{
	for (enum side_index side = STOCK; side < SIDES; side++)
		sides[side] = NULL;

	for (const char *item = list; item; item = next_item(item)) {
		enum side_index side = STOCK;

		while (side < SIDES && !item_is(item, all_sides[side]->name))
			side++;
		if (side == SIDES)
			refuse("--sides: '%.*s' is not kvm, library or module",
			       (int)item_length(item), item);
		sides[side] = all_sides[side];
	}
}

static unsigned int parse_passes(const char *text)
{
	char *end;
	unsigned long passes = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || passes < 1 || passes > MAX_PASSES)
		refuse("--passes: '%s' is not a number from 1 to %d", text, MAX_PASSES);
	return (unsigned int)passes;
}

struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "rows", required_argument, NULL, 'r' },
		{ "sides", required_argument, NULL, 's' },
		{ "passes", required_argument, NULL, 'p' },
		{ "guest", required_argument, NULL, 'g' },
		{ "json", required_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .guest_pages = DEFAULT_GUEST_PAGES };

	memcpy(options.sides, all_sides, sizeof(options.sides));
	while (optind < argc) {
		const char *argument = argv[optind];

		switch (getopt_long(argc, argv, "+:", known, NULL)) {
		case 'r':
			options.rows = parse_rows(optarg);
			break;
		case 's':
			parse_sides(optarg, options.sides);
			break;
		case 'p':
			options.passes = parse_passes(optarg);
			break;
		case 'g':
			options.guest_pages = parse_guest_pages(optarg);
			break;
		case 'j':
			options.json_path = optarg;
			break;
		case 'h':
			print_help();
			exit(0);
		case ':':
			refuse("%s needs a value", argument);
		default:
			refuse("'%s' is not an option; %s", argument,
			       *argument == '-' ? "--help lists them"
						: "write a list as in --rows fault,split");
		}
	}
	return options;
}
