/* SPDX-License-Identifier: MIT */
/*
 * What a search over schedules needs to hear from the model. Two steps that touch nothing in common
 * are played in one order only, so whatever a rule's verdict depends on must be noted here.
 */
#ifndef TESTS_TRACE_H
#define TESTS_TRACE_H

#include <stdbool.h>

struct tracer {
	/* The thread is about to touch what others can: they may go first. */
	void (*step)(void);
	/* It cannot go on until another thread changes something that it has read. */
	void (*wait)(void);
	/* Any address can stand for a place, if it is the same in every play. */
	void (*touch)(const void *place, bool writes);
};

/* NULL unless a search is running the threads. */
extern const struct tracer *tracer;

static inline void trace_step(void)
{
	if (tracer)
		tracer->step();
}

static inline void trace_read(const void *place)
{
	if (tracer)
		tracer->touch(place, false);
}

static inline void trace_write(const void *place)
{
	if (tracer)
		tracer->touch(place, true);
}

#endif
