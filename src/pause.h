/* SPDX-License-Identifier: MIT */
/*
 * Pause points. A build with SLAT_PAUSE_POINTS calls the test's slat_pause_point() around every
 * access to a live PTE, so that a test can run another thread's work at exactly that step.
 */
#ifndef SLAT_SRC_PAUSE_H
#define SLAT_SRC_PAUSE_H

#include <slat/port.h>

enum slat_pause {
	SLAT_PAUSE_AFTER_READ,
	SLAT_PAUSE_BEFORE_WRITE,
	/* Only after a write that took effect. */
	SLAT_PAUSE_AFTER_WRITE,
	/* After reading a page's state for reclaim, or a word of a dirty log. @ptep is NULL. */
	SLAT_PAUSE_AFTER_STATE_READ,
};

#ifdef SLAT_PAUSE_POINTS
void slat_pause_point(enum slat_pause when, const uint64_t *ptep);
#else
static inline void slat_pause_point(enum slat_pause when, const uint64_t *ptep)
{
	(void)when;
	(void)ptep;
}
#endif

/*
 * The interleaving search must also pause at scans, and at shared state other than PTEs. That would
 * slow every other test down, so it needs SLAT_PAUSE_EVERYWHERE.
 */
enum slat_touch {
	SLAT_TOUCH_ENTRY,
	SLAT_TOUCH_PAIR,
	/* @place is the table's header. */
	SLAT_TOUCH_NX_STATE,
	SLAT_TOUCH_NX_LOCK,
	SLAT_TOUCH_GENERATION,
	SLAT_TOUCH_NEW_GENERATION,
	/* @place is a dirty log's clock, or a window. */
	SLAT_TOUCH_LOG,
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
