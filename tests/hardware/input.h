/* SPDX-License-Identifier: MIT */
/*
 * Lets a fuzzer's input load the dice of the seeded tests. Each line of it is one turn. A turn's
 * first rolls are the line's bytes, and the rest are seeded by them: so a change to one line does
 * not shift the rolls of the others, however many an operation takes.
 */
#ifndef TESTS_INPUT_H
#define TESTS_INPUT_H

#include <stdbool.h>

#include "random.h"

/* The first line serves the rolls before the first turn. */
void input_load(const uint8_t *bytes, size_t count);
/* The turns that inputs have had so far. */
extern uint64_t input_turns;

/* Whether a test that has had @turn of its @turns has another. An input can end it early. */
bool next_turn(uint64_t turn, uint64_t turns);
/* random_below(), unless an input is loaded. */
uint64_t roll_below(uint64_t *state, uint64_t limit);

#endif
