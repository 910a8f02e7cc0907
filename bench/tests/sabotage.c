/* SPDX-License-Identifier: MIT */
/*
 * Usage: sabotage MISTAKE
 *
 * Runs a row on a library that makes the named mistake. The benchmark's checks must fail the run.
 */
#include <string.h>
#include <time.h>

#include "compare.h"
#include "fail.h"
#include "hardware.h"
#include "machine.h"
#include "pass.h"
#include "shim/memory.h"

extern const struct row clear_dirty_row, lookup_row;

static void skip_the_work(struct vm *vm)
{
	(void)vm;
}

static uint64_t *first_leaf(struct vm *vm)
{
	uint64_t entry = library_side.root(vm);
	uint64_t *table = NULL;

	for (int level = 0; level < 4; level++) {
		table = (uint64_t *)((entry & EPT_ADDRESS) + direct_map_offset);
		entry = *table;
	}
	return table;
}

static void move_a_page(struct vm *vm)
{
	library_side.clear_dirty(vm);
	*first_leaf(vm) += PAGE_SIZE;
}

static void lose_a_page(struct vm *vm)
{
	library_side.clear_dirty(vm);
	*first_leaf(vm) = 0;
}

static void report_too_few(struct vm *vm)
{
	library_side.clear_dirty(vm);
	this_task.effects.dirty.pages--;
}

static void report_another_page(struct vm *vm)
{
	library_side.clear_dirty(vm);
	this_task.effects.dirty.frame_sum++;
}

static void forget_to_flush(struct vm *vm)
{
	library_side.clear_dirty(vm);
	this_task.effects.flushes = 0;
}

static void leak_a_page(struct vm *vm)
{
	library_side.clear_dirty(vm);
	page_alloc();
}

static struct census miscount(struct vm *vm)
{
	struct census census = library_side.census(vm);

	census.leaves[LEAF_2M]++;
	return census;
}

static uint64_t mistranslate(struct vm *vm, uint64_t stride)
{
	return library_side.lookup(vm, stride) + 1;
}

static const struct mistake {
	const char *name;
	/* What replaces the library's own. */
	struct side wrong;
} mistakes[] = {
	{ "none", { 0 } },
	{ "skip_the_work", { .clear_dirty = skip_the_work } },
	{ "move_a_page", { .clear_dirty = move_a_page } },
	{ "lose_a_page", { .clear_dirty = lose_a_page } },
	{ "report_too_few", { .clear_dirty = report_too_few } },
	{ "report_another_page", { .clear_dirty = report_another_page } },
	{ "forget_to_flush", { .clear_dirty = forget_to_flush } },
	{ "leak_a_page", { .clear_dirty = leak_a_page } },
	{ "miscount", { .census = miscount } },
	{ "mistranslate", { .lookup = mistranslate } },
};

static void run_with(const struct side *wrong)
{
	struct side side = library_side;

	if (wrong->clear_dirty)
		side.clear_dirty = wrong->clear_dirty;
	if (wrong->census)
		side.census = wrong->census;
	if (wrong->lookup)
		side.lookup = wrong->lookup;
	rehearse(&clear_dirty_row, &side);
	rehearse(&lookup_row, &side);
}

/* A tenth of a second, where KVM takes microseconds. */
static void dawdle(struct vm *vm)
{
	const clock_t end = clock() + CLOCKS_PER_SEC / 10;

	library_side.clear_dirty(vm);
	while (clock() < end)
		;
}

static int miss_a_floor(void)
{
	struct side slow = library_side;
	const struct options options = {
		.rows = "clear_dirty",
		.sides = { [STOCK] = &stock_side, [LIBRARY] = &slow },
		.passes = 1,
		.guest_pages = 2 * PAGES_PER_MIB,
	};

	slow.clear_dirty = dawdle;
	machine_choose_cpus();
	json_decref(compare_rows(&options));
	return conclude_verdicts();
}

int main(int argc, char **argv)
{
	if (argc != 2)
		refuse("name one mistake");
	if (!strcmp(argv[1], "dawdle"))
		return miss_a_floor();
	for (size_t i = 0; i < sizeof(mistakes) / sizeof(*mistakes); i++) {
		if (!strcmp(argv[1], mistakes[i].name)) {
			run_with(&mistakes[i].wrong);
			return 0;
		}
	}
	refuse("there is no mistake '%s'", argv[1]);
}
