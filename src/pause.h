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

#endif
