/* SPDX-License-Identifier: MIT */
/*
 * All that is known of a page is one word, which changes only by compare-and-swap. There are no
 * lists to keep in step with it, so a fault needs no lock.
 */
#ifndef SLAT_SRC_RECLAIM_PAGE_H
#define SLAT_SRC_RECLAIM_PAGE_H

#include "bits.h"
#include "pause.h"

enum slat_page_state {
	SLAT_ABSENT,
	SLAT_RESIDENT,
	SLAT_VICTIM,
	SLAT_EVICTED,
};

#define SLAT_PAGE_STATE 3U
/* No use has been seen yet. The first is the one that brought it in, and proves nothing. */
#define SLAT_PAGE_FRESH 4U
/* It belongs to a working set. */
#define SLAT_PAGE_PROTECTED 8U
/* The host's accessed bit. */
#define SLAT_PAGE_TOUCHED 16U
#define SLAT_PAGE_HELD 32U
/*
 * The rest is the generation of its last use, or of its eviction. A page that stays idle until that
 * wraps looks young for a few generations, which does no harm.
 */
#define SLAT_STAMP_SHIFT 6U
#define SLAT_STAMPS SLAT_BIT(32 - SLAT_STAMP_SHIFT)

static inline uint32_t slat_page_read(const uint32_t *slot)
{
	uint32_t page = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

	slat_pause_point(SLAT_PAUSE_AFTER_PAGE_READ, NULL);
	return page;
}

/* Updates *@page if it fails. Releases, so that no reader finds a stamp ahead of the clock. */
static inline bool slat_page_try_change(uint32_t *slot, uint32_t *page, uint32_t changed)
{
	return changed == *page || __atomic_compare_exchange_n(slot, page, changed, false,
							       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static inline enum slat_page_state slat_page_state(uint32_t page)
{
	return (enum slat_page_state)(page & SLAT_PAGE_STATE);
}

static inline uint32_t slat_page_in_state(uint32_t page, enum slat_page_state state)
{
	return (page & ~SLAT_PAGE_STATE) | state;
}

static inline uint32_t slat_page_stamped(uint32_t page, uint64_t now)
{
	return (uint32_t)((page & slat_low_bits(SLAT_STAMP_SHIFT)) | now << SLAT_STAMP_SHIFT);
}

static inline uint64_t slat_page_age(uint32_t page, uint64_t now)
{
	return (now - (page >> SLAT_STAMP_SHIFT)) % SLAT_STAMPS;
}

/* A resident page that has been found in use. */
static inline uint32_t slat_page_promoted(uint32_t page, uint64_t now)
{
	return slat_page_stamped(page & SLAT_PAGE_FRESH ? page : page | SLAT_PAGE_PROTECTED, now);
}

#endif
