/* SPDX-License-Identifier: MIT */
/*
 * Pause points. A build with SLAT_PAUSE_POINTS calls the test's slat_pause_point() around every
 * access to a live entry, so that a test can run another thread's work at exactly that step.
 */
#ifndef SLAT_SRC_PAUSE_H
#define SLAT_SRC_PAUSE_H

#include <slat/port.h>

enum slat_pause {
	SLAT_PAUSE_AFTER_READ,
	SLAT_PAUSE_BEFORE_WRITE,
	/* Only after a write that took effect. */
	SLAT_PAUSE_AFTER_WRITE,
	/* Of a reclaimer's word on a page. It has no slot. */
	SLAT_PAUSE_AFTER_PAGE_READ,
};

#ifdef SLAT_PAUSE_POINTS
void slat_pause_point(enum slat_pause when, const uint64_t *slot);
#else
static inline void slat_pause_point(enum slat_pause when, const uint64_t *slot)
{
	(void)when;
	(void)slot;
}
#endif

/*
 * A search of every interleaving must also hear of scans, and of what threads share beside entries.
 * That would slow every other test down, so it takes SLAT_PAUSE_EVERYWHERE.
 */
enum slat_touch {
	SLAT_TOUCH_ENTRY,
	SLAT_TOUCH_PAIR,
	/* The place is the table's header. */
	SLAT_TOUCH_MARK,
	SLAT_TOUCH_MARKS_LOCK,
	SLAT_TOUCH_VERSION,
	SLAT_TOUCH_NEW_VERSION,
};

#ifdef SLAT_PAUSE_EVERYWHERE
void slat_pause_before(enum slat_touch what, const void *place);
#else
static inline void slat_pause_before(enum slat_touch what, const void *place)
{
	(void)what;
	(void)place;
}
#endif

#endif
