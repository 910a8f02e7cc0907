/* SPDX-License-Identifier: MIT */
/*
 * Plays the model's threads in every order. A step runs from one trace_step() to the next.
 *
 * A thread that waits is not run again until another writes something that it has read since its
 * last wait: until then it would only find the same. So spinning is fair, and finite.
 */
#ifndef TESTS_SEARCH_H
#define TESTS_SEARCH_H

#include <stdint.h>

#include "choices.h"

struct program {
	/* On the main thread, before each play. It must make the same state each time. */
	void (*arrange)(void);
	/* Up to the first NULL. None touches anything before its first step. */
	void (*bodies[MAX_PLAYERS])(void);
	/* On the main thread, when all are done. */
	void (*verify)(void);
};

enum search_end {
	SEARCH_COMPLETE,
	/* Every thread that is not done waits. */
	SEARCH_DEADLOCK,
	/* A play is not over after MAX_STEPS. */
	SEARCH_LIVELOCK,
	SEARCH_TOO_LARGE,
};

struct search {
	/* In: play every schedule, and not just one of each class. */
	bool unreduced;
	/* In: the search ends as too large beyond this. */
	uint64_t max_schedules;
	/* In: play only this one, which last_schedule() gave. May be NULL. */
	const char *only;

	/* Out. A play that turns out to be like another is not counted, nor are its steps. */
	uint64_t schedules;
	uint64_t steps;
	unsigned int most_switches;
};

enum search_end search(const struct program *program, struct search *search);
const char *search_end_text(enum search_end end);

/* Of the latest play, as far as it got: a letter for each step, from 'a' for the first thread. */
const char *last_schedule(void);
unsigned int last_switches(void);

#endif
