// SPDX-License-Identifier: MIT
#include "clock.h"

#include <time.h>

#include "fail.h"

double seconds_now(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now));
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct date date_now(void)
{
	time_t now = time(NULL);
	struct date date;

	strftime(date.text, sizeof(date.text), "%FT%TZ", gmtime(&now));
	return date;
}
