/* SPDX-License-Identifier: MIT */
/* The seeded tests on the strict model, with an input in place of the seed. */
#include "format.h"
#include "fuzz/target.h"
#include "random/dice.h"

static uint64_t play(void (*episode)(void), const uint8_t *input, size_t bytes)
{
	const uint64_t before = input_turns;

	input_load(input, bytes);
	arch = every_arch[roll(EVERY_ARCH_COUNT)];
	machine_start((struct machine_options){ 0 });
	episode();
	machine_stop();
	return input_turns - before;
}

static uint64_t fuzz_tree(const uint8_t *input, size_t bytes)
{
	return play(play_operations, input, bytes);
}

static uint64_t fuzz_threads(const uint8_t *input, size_t bytes)
{
	return play(play_schedule, input, bytes);
}

static uint64_t fuzz_vm(const uint8_t *input, size_t bytes)
{
	return play(play_calls, input, bytes);
}

const struct target targets[] = {
	{ "tree", fuzz_tree, NULL },
	{ "threads", fuzz_threads, NULL },
	{ "vm", fuzz_vm, NULL },
	{ "format", fuzz_format, NULL },
	{},
};
