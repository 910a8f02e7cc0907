/* SPDX-License-Identifier: MIT */
/* slat_tree_check() and slat_tree_dump() */
#include <stdio.h>
#include <string.h>

#include "suite.h"

static void checker_names_the_entry_that_was_damaged(void)
{
	uint64_t *slot = &machine.root->entries[index_at(BASE, arch->levels - 1)];
	struct slat_problem problem;
	uint64_t intact;

	map(BASE, HUGE + PAGE, SLAT_RW);
	age(BASE, HUGE, 0);
	assert_ok(EXCLUSIVE(slat_tree_check(machine.tree, &problem)));

	intact = *slot;
	*slot |= BIT(4);
	assert_result(EXCLUSIVE(slat_tree_check(machine.tree, &problem)), SLAT_CORRUPT);
	assert_int_equal(problem.gpa.value, block_start(BASE, arch->levels - 1));
	assert_int_equal(problem.level, arch->levels - 1);
	assert_int_equal(problem.entry, *slot);

	*slot = machine.empty;
	assert_result(EXCLUSIVE(slat_tree_check(machine.tree, &problem)), SLAT_CORRUPT);
	assert_non_null(strstr(problem.what, "count"));
	*slot = intact;
}

struct listing {
	char wanted[128];
	unsigned int lines;
	unsigned int matches;
};

static void take_line(void *context, const char *line)
{
	struct listing *listing = context;

	listing->lines++;
	listing->matches += strstr(line, listing->wanted) != NULL;
}

static void dump_has_a_line_for_each_table_and_each_run_of_leaves(void)
{
	struct listing listing = { .lines = 0 };

	map(BASE, 3 * PAGE, SLAT_READ);
	map(BASE + 3 * PAGE, PAGE, SLAT_RX);
	snprintf(listing.wanted, sizeof(listing.wanted),
		 "%#" PRIx64 "-%#" PRIx64 " -> %#" PRIx64 " 3 x %" PRIu64 "K", BASE,
		 BASE + 3 * PAGE - 1, backing(BASE), PAGE / 1024);
	enter(MODE_LOCKLESS);
	slat_tree_dump(machine.tree, take_line, &listing);
	leave();
	assert_int_equal(listing.lines, arch->levels - 1 + 2);
	assert_int_equal(listing.matches, 1);
}

const struct test inspection_tests[] = {
	TEST(checker_names_the_entry_that_was_damaged),
	TEST(dump_has_a_line_for_each_table_and_each_run_of_leaves),
	END_OF_TESTS,
};
