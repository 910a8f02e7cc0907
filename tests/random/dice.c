/* SPDX-License-Identifier: MIT */
#include "dice.h"

#define SHORT_RANGE_PAGES 1100U

static uint64_t state, seed;
static bool playing;

void play_episodes(void (*episode)(void), uint64_t episodes)
{
	uint64_t first = setting("SLAT_TEST_SEED", 1);

	episodes *= setting("SLAT_TEST_SCALE", 1);
	print_message("%" PRIu64 " seeds from %" PRIu64 "\n", episodes, first);
	playing = true;
	for (seed = first; seed - first < episodes; seed++) {
		state = seed;
		episode();
		machine_restart((struct machine_options){ .vm = machine.options.vm });
	}
	playing = false;
}

void print_seed(void)
{
	if (playing)
		print_error("to replay: SLAT_TEST_SEED=%" PRIu64 "\n", seed);
	playing = false;
}

unsigned int roll(uint64_t sides)
{
	return (unsigned int)roll_below(&state, sides);
}

bool coin(void)
{
	return roll(2);
}

uint64_t random_word(void)
{
	return roll_below(&state, UINT64_MAX);
}

unsigned int random_access(void)
{
	return 1U << roll(3);
}

unsigned int random_aging_flags(void)
{
	unsigned int flags = coin() ? SLAT_AGE_FLUSH : 0;

	flags |= coin() ? SLAT_AGE_SKIP_IDLE : 0;
	return flags | (roll(4) ? 0 : SLAT_AGE_TEST_ONLY);
}

static int scattered_node(uint64_t hpa)
{
	return (int)((hpa / HUGE + hpa / PAGE) % (SLAT_CACHE_NODES + 7)) - 1;
}

void maybe_use_nodes(void)
{
	if (coin())
		return;
	nodes.of_page = scattered_node;
	nodes.callers = 0;
	nodes.full = (int)roll(SLAT_CACHE_NODES);
	nodes.host_falls_back = coin();
}

/* Mostly the first two entries of a table, or its last. */
static uint64_t random_offset(unsigned int level)
{
	const uint64_t count = block_bytes(level + 1) / span(level);

	return (roll(16) ? count - 1 + roll(3) : roll(count)) % count * span(level);
}

uint64_t random_page(void)
{
	uint64_t gpa = WINDOW + roll(2) * GIANT;

	gpa += random_offset(1);
	return gpa + random_offset(0);
}

struct slat_range random_range(void)
{
	uint64_t first = random_page(), last = roll(3) ? first : random_page();
	unsigned int level = leaf_level_up_to(roll(6) / 2);

	if (last < first) {
		uint64_t swapped = first;

		first = last;
		last = swapped;
	}
	first = block_start(first, level);
	return SLAT_RANGE(first, block_start(last, level) + span(level) - first);
}

struct slat_range random_short_range(void)
{
	struct slat_range range = random_range();

	if (range.bytes > SHORT_RANGE_PAGES * PAGE)
		range.bytes = (1 + roll(SHORT_RANGE_PAGES)) * PAGE;
	return range;
}

void sometimes_access(void)
{
	uint64_t gpa, hpa;
	unsigned int cpu;

	if (roll(3))
		return;
	cpu = roll(CPU_COUNT);
	gpa = random_page();
	guest_access(cpu, gpa, coin() ? SLAT_WRITE : SLAT_READ, &hpa);
}
