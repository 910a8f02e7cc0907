/* SPDX-License-Identifier: MIT */
#include "relax.h"

#include <sched.h>
#include <time.h>

#include "bits.h"

/* sched_yield() serves if the other thread is running, or is next on this CPU. */
#define YIELDS 2U
#define FIRST_SLEEP_NS 64000L
#define MAX_DOUBLINGS 6U

void slat_back_off(unsigned int attempt)
{
	struct timespec pause = { 0 };

	if (attempt < YIELDS) {
		sched_yield();
		return;
	}
	pause.tv_nsec = FIRST_SLEEP_NS << slat_min(attempt - YIELDS, MAX_DOUBLINGS);
	nanosleep(&pause, NULL);
}

/* The engine does not say where one wait ends and the next begins, so every few calls sleep. */
void slat_relax_thread(void *context)
{
	static _Thread_local unsigned int calls;

	(void)context;
	slat_back_off(calls++ % (YIELDS + 1));
}
