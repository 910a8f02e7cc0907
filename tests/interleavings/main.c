/* SPDX-License-Identifier: MIT */
/* Searches each pair of operations from each start, and prints a line of figures. */
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "formats.h"
#include "hardware/check.h"
#include "model/kvm_format.h"
#include "pairing.h"

#define USAGE                                                                                      \
	"Usage: interleavings [-g] [-e N] FORMAT [START [OPERATION [OPERATION [SCHEDULE]]]]\n"     \
	"  -g    a third thread is the guest, which writes once\n"                                 \
	"  -e N  switch threads only at the first N entries of a table; 0 means at all\n"          \
	"A FORMAT that starts with kvm_ pairs the KVM port's calls, and not the library's.\n"      \
	"START and OPERATION are patterns, as in Bash with extglob.\n"

/* About a minute: a search that has grown beyond this fails, and does not hang. */
#define MAX_SCHEDULES 2000000U

static struct {
	const char *start;
	const char *operations[2];
	const char *schedule;
	bool with_guest;
	unsigned int entries;
} wanted;

static bool matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool is_wanted(const struct pair *pair)
{
	const char *first = pair->operations[0]->name, *second = pair->operations[1]->name;

	if (pair->operations[0]->owns_window && pair->operations[1]->owns_window)
		return false;
	for (unsigned int i = 0; i < 2; i++)
		if (pair->operations[i]->applies && !pair->operations[i]->applies(pair->start))
			return false;
	return matches(wanted.start, pair->start->name) &&
	       ((matches(wanted.operations[0], first) && matches(wanted.operations[1], second)) ||
		(matches(wanted.operations[1], first) && matches(wanted.operations[0], second)));
}

struct totals {
	/* A bit for each start that was used. */
	uint64_t starts;
	size_t pairs;
	size_t searches;
	uint64_t schedules;
	uint64_t steps;
	unsigned int most_switches;
};

static void search_from_each_start(struct pair pair, bool during_log, struct totals *totals)
{
	const size_t searches_before = totals->searches;

	for (pair.start = starts; pair.start->name; pair.start++) {
		struct search search = { .max_schedules = MAX_SCHEDULES, .only = wanted.schedule };

		if ((pair.start->log != NO_LOG) != during_log || !is_wanted(&pair))
			continue;
		search_pair(&pair, &search);
		totals->starts |= BIT(pair.start - starts);
		totals->searches++;
		totals->schedules += search.schedules;
		totals->steps += search.steps;
		if (totals->most_switches < search.most_switches)
			totals->most_switches = search.most_switches;
	}
	totals->pairs += totals->searches != searches_before;
}

static void search_each_pair(const struct operation *list, struct totals *totals)
{
	struct pair pair = { .with_guest = wanted.with_guest, .entries = wanted.entries };

	for (pair.operations[0] = list; pair.operations[0]->name; pair.operations[0]++)
		for (pair.operations[1] = pair.operations[0]; pair.operations[1]->name;
		     pair.operations[1]++)
			search_from_each_start(pair, list == log_operations, totals);
}

static void every_schedule_keeps_the_rules(void **state)
{
	struct totals totals = { 0 };

	(void)state;
	search_each_pair(has_kvm_format() ? kvm_operations : operations, &totals);
	if (has_kvm_format() && arch->dirty_bit)
		search_each_pair(log_operations, &totals);
	require(totals.searches, "no start and operations have those names");
	print_message("%zu pairs, %d starts, %zu searches, %" PRIu64 " schedules, %" PRIu64
		      " steps, up to %u switches\n",
		      totals.pairs, __builtin_popcountll(totals.starts), totals.searches,
		      totals.schedules, totals.steps, totals.most_switches);
}

static bool read_options(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "ge:")) != -1;) {
		if (option == 'g')
			wanted.with_guest = true;
		else if (option == 'e' && matches("[0-9]?([0-9])?([0-9])", optarg))
			wanted.entries = (unsigned int)strtoul(optarg, NULL, 10);
		else
			return false;
	}
	return argc > optind && argc - optind <= 5;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(every_schedule_keeps_the_rules, clean_up_after_search),
	};

	if (!read_options(argc, argv)) {
		fputs(USAGE, stderr);
		return EXIT_FAILURE;
	}
	argc -= optind;
	argv += optind;
	if (!use_format(argv[0])) {
		fprintf(stderr, "No format is called %s.\n", argv[0]);
		return EXIT_FAILURE;
	}
	wanted.start = argc > 1 ? argv[1] : "*";
	wanted.operations[0] = argc > 2 ? argv[2] : "*";
	wanted.operations[1] = argc > 3 ? argv[3] : "*";
	wanted.schedule = argc > 4 ? argv[4] : NULL;
	return cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
