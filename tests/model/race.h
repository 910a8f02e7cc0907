/* SPDX-License-Identifier: MIT */
/*
 * Plays two threads against each other, once for every pair of pauses: the first thread's at any of
 * its steps, and the second's after any of its writes and flushes, or not at all. Where that would
 * be slow, only the exhaustive run pauses the second.
 */
#ifndef TESTS_RACE_H
#define TESTS_RACE_H

#include <stdbool.h>

struct race {
	/* On the main thread, in a new machine with the present one's options. */
	void (*arrange)(void);
	void (*first)(void);
	/* Runs while the first is paused, up to its own pause or a wait. Then they take turns. */
	void (*second)(void);
	/* On the main thread, when both are done. */
	void (*verify)(void);
};

void explore(struct race race);
/* Then again, with the threads' parts exchanged. */
void explore_both_ways(struct race race);

/* Or the first goes on alone from there, until it is done or waits. */
void explore_overtaking(struct race race);

/*
 * As explore_both_ways(), for a long race: outside the exhaustive run, only the fake format pauses
 * the second.
 */
void explore_sparingly(struct race race);

/*
 * For a race that needs the second thread to act twice. @early runs on the main thread at each step
 * of the first in turn, and the second thread as soon as @is_time() says so, if it ever does.
 */
void explore_in_two_acts(struct race race, void (*early)(void), bool (*is_time)(void));

/* After a failure: prints the steps that the threads were paused at, if any. */
void print_race_position(void);

#endif
