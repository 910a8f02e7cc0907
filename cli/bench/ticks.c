// SPDX-License-Identifier: MIT
#include "ticks.h"

#include <math.h>
#include <unistd.h>

#include "host/clock.h"

#define CALIBRATION_US 20000
#define CLOCK_TRIES 8

struct moment {
	double seconds;
	uint64_t ticks;
};

/* The tightest of several readings, since the thread may be descheduled between the two clocks. */
static struct moment read_both_clocks(void)
{
	uint64_t tightest = UINT64_MAX;
	struct moment best = {};

	for (int i = 0; i < CLOCK_TRIES; i++) {
		uint64_t before = read_ticks();
		struct moment now = { .seconds = seconds_now() };

		now.ticks = read_ticks();
		if (now.ticks - before < tightest) {
			tightest = now.ticks - before;
			best = now;
		}
	}
	return best;
}

uint64_t measure_tick_scale(void)
{
	struct moment start = read_both_clocks(), end;

	usleep(CALIBRATION_US);
	end = read_both_clocks();
	return (uint64_t)llround((end.seconds - start.seconds) * 1e9 * (1 << TICK_SCALE_SHIFT) /
				 (double)(end.ticks - start.ticks));
}
