/* SPDX-License-Identifier: MIT */
#include "rounds.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "machine.h"

#define ROUNDS 10
/* Unless the passes are given, a row repeats within each round until it has had this long. */
#define TURN_NS 400000000

static void take_turn(const struct options *options, struct samples *samples, unsigned int round)
{
	const struct side *sides[SIDES];
	int64_t deadline = read_ns(CLOCK_MONOTONIC) + TURN_NS;
	unsigned int limit = samples->count + (options->passes ? 1 : MAX_PASSES / ROUNDS);
	const bool has_bare_loop = options->sides[STOCK] && (samples->row->library_is_atomic ||
							     samples->row->module_is_atomic);

	if (!round)
		samples->bare_ns = NAN;
	if (!options->passes && samples->row->is_slow && round % 2)
		return;
	for (enum side_index side = STOCK; side < SIDES; side++) {
		sides[side] = options->sides[side];
		if (sides[side] && side == LIBRARY && samples->row->library)
			sides[side] = samples->row->library;
		if (sides[side] && !round)
			rehearse(samples->row, sides[side]);
	}
	do {
		for (enum side_index side = STOCK; side < SIDES; side++)
			if (sides[side])
				samples->passes[side][samples->count] =
					time_pass(samples->row, sides[side], options->guest_pages);
		if (has_bare_loop)
			samples->bare_ns =
				fmin(samples->bare_ns,
				     time_pass(samples->row, &bare_side, options->guest_pages)
					     .ns_per_page);
	} while (++samples->count < limit && read_ns(CLOCK_MONOTONIC) < deadline);
}

/*
 * A neighbour on the same core can halve the speed of one side for seconds on end, and hardly touch
 * another that waits for memory. So the rows take turns too, which spreads each over the whole run.
 */
void run_rounds(const struct options *options, struct samples *chosen, size_t count)
{
	unsigned int rounds = options->passes ? options->passes : ROUNDS;

	for (unsigned int round = 0; round < rounds; round++) {
		if (isatty(STDERR_FILENO))
			fprintf(stderr, "round %u of %u\r", round + 1, rounds);
		for (size_t i = 0; i < count; i++)
			take_turn(options, &chosen[i], round);
	}
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}
