// SPDX-License-Identifier: MIT
#include "force.h"

#include <unistd.h>

#include "harness/guest.h"

static void *run_force(void *argument)
{
	struct force *force = argument;

	while (!force->over) {
		double start = seconds_now();

		force->random = pattern_word(force->random, options.seed);
		force->act(force->target, force->random);
		/* On a slow machine, the forces would otherwise leave the guest no time. */
		usleep((useconds_t)((seconds_now() - start) * 1e6));
		usleep((useconds_t)((force->random >> 32) % (force->max_pause_ms * 1000UL)));
	}
	return NULL;
}

void start_forces(struct force *forces, void *target)
{
	for (struct force *force = forces; force->act; force++) {
		force->target = target;
		force->random = next_seed();
		force->over = false;
		expect_equal(pthread_create(&force->thread, NULL, run_force, force), 0);
	}
}

void stop_forces(struct force *forces)
{
	for (struct force *force = forces; force->act; force++)
		force->over = true;
	for (struct force *force = forces; force->act; force++)
		expect_equal(pthread_join(force->thread, NULL), 0);
}
