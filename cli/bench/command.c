// SPDX-License-Identifier: MIT
/* slat bench: finds the experiment, and hands it the command line. */
#include <malloc.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>

#include "arguments.h"
#include "commands.h"
#include "experiment.h"
#include "fail.h"
#include "request.h"

extern const struct experiment execute_experiment;
extern const struct experiment dirty_experiment;
extern const struct experiment jitter_experiment;
extern const struct experiment numa_experiment;
extern const struct experiment overcommit_experiment;
extern const struct experiment restore_experiment;

const struct experiment *const experiments[] = {
	&execute_experiment,
	&dirty_experiment,
	&jitter_experiment,
	&numa_experiment,
	&overcommit_experiment,
	&restore_experiment,
	NULL,
};

const struct experiment *experiment_find(const char *name)
{
	for (size_t i = 0; experiments[i]; i++)
		if (!strcasecmp(experiments[i]->name, name))
			return experiments[i];
	return NULL;
}

void experiments_list(const char *prefix)
{
	for (size_t i = 0; experiments[i]; i++)
		printf("%s%-12s%s\n", prefix, experiments[i]->name, experiments[i]->summary);
}

#define MAX_EXPERIMENTS 16

static void print_usage(void)
{
	puts("Usage: slat bench EXPERIMENT [OPTION]...\n");
	experiments_list("  ");
	puts("\nEach has more options, in 'slat bench EXPERIMENT --help'. All take these:\n");
	request_print_usage();
}

/* Options may come before it, and only a label can be any word. */
static const struct experiment *find_named(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--label"))
			i++;
		else if (experiment_find(argv[i]))
			return experiment_find(argv[i]);
	}
	return NULL;
}

__attribute__((noreturn)) static void do_without_experiment(int argc, char **argv)
{
	const char *names[MAX_EXPERIMENTS + 1] = {};

	for (int i = 1; i < argc; i++) {
		if (asks_for_help(argv[i])) {
			print_usage();
			finish();
		}
	}
	for (size_t i = 0; i < MAX_EXPERIMENTS && experiments[i]; i++)
		names[i] = experiments[i]->name;
	if (argc > 1 && *argv[1] != '-')
		parse_choice("the experiment", argv[1], names);
	refuse("name an experiment (see 'slat bench --help')");
}

void bench_command(int argc, char **argv)
{
	struct request request = {
		.experiment = find_named(argc, argv),
		.argc = argc,
		.argv = argv,
		.label = "",
	};

	if (!request.experiment)
		do_without_experiment(argc, argv);
	/*
	 * malloc() reserves 64 MiB of addresses for each thread's arena, and would use a limit up.
	 * Without one the arenas stay, since they keep timed threads off each other's lock.
	 */
	if (is_limited(RLIMIT_AS))
		mallopt(M_ARENA_MAX, 1);
	request.experiment->run(&request);
	if (request.json) {
		json_dumpf(request.results, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
		putchar('\n');
	}
	json_decref(request.results);
}
