/* SPDX-License-Identifier: MIT */
/* What time it is. */
#ifndef CLI_HOST_CLOCK_H
#define CLI_HOST_CLOCK_H

/* Such as 2026-12-25T07:39:00Z. */
struct date {
	char text[32];
};

/* From any start, and never set back. */
double seconds_now(void);
void sleep_seconds(double seconds);

struct date date_now(void);

#endif
