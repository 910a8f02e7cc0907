/* SPDX-License-Identifier: MIT */
#include "input.h"

#include <string.h>

uint64_t input_turns;

/* All NULL in a seeded test. */
static const uint8_t *next, *line_end, *input_end;
static uint64_t line_seed;

static void begin_line(const uint8_t *start)
{
	const uint8_t *newline = memchr(start, '\n', (size_t)(input_end - start));

	next = start;
	line_end = newline ? newline : input_end;
	line_seed = 0;
	for (const uint8_t *byte = start; byte < line_end; byte++)
		line_seed = line_seed * 257 + *byte;
}

void input_load(const uint8_t *bytes, size_t count)
{
	input_end = bytes + count;
	begin_line(bytes);
}

bool next_turn(uint64_t turn, uint64_t turns)
{
	if (turn >= turns || !input_end)
		return turn < turns;
	if (input_end - line_end <= 1)
		return false;
	begin_line(line_end + 1);
	input_turns++;
	return true;
}

uint64_t roll_below(uint64_t *state, uint64_t limit)
{
	uint64_t value = 0;

	if (!input_end)
		return random_below(state, limit);
	for (uint64_t left = limit - 1; left; left >>= 8)
		value = value << 8 | (next < line_end ? *next++ : random_below(&line_seed, 256));
	return value % limit;
}
