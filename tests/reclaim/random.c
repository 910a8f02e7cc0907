/* SPDX-License-Identifier: MIT */
/* Seeded calls of reclaim.h against a reference. */
#include "hardware/input.h"
#include "rig.h"

static struct tenant one;

#define RANDOM_PAGES 96U

/* The reference knows where each page is, and nothing of ages. */
static struct {
	bool resident, evicted, pinned;
} reference[RANDOM_PAGES];

static void note_in_reference(size_t page, enum slat_page_event event)
{
	if (event == SLAT_PAGE_FREED || (event == SLAT_PAGE_EVICTED && reference[page].resident)) {
		reference[page].resident = reference[page].pinned = false;
		reference[page].evicted = event == SLAT_PAGE_EVICTED;
	} else if (event == SLAT_PAGE_ARRIVED) {
		reference[page].resident = true;
		reference[page].evicted = false;
	} else if (event == SLAT_PAGE_PINNED || event == SLAT_PAGE_UNPINNED) {
		reference[page].pinned = reference[page].resident && event == SLAT_PAGE_PINNED;
	}
}

static void pick_at_random(size_t minimum)
{
	const size_t wanted = 1 + roll(12);
	size_t resident = 0, movable = 0, picked = 0, count;
	struct slat_victim victims[3];

	for (size_t page = 0; page < RANDOM_PAGES; page++) {
		resident += reference[page].resident;
		movable += reference[page].resident && !reference[page].pinned;
	}
	count = slat_reclaim_pick(reclaim, wanted * span(0), victims, 1 + roll(3));
	assert_int_equal(count > 0, movable && resident > minimum);
	for (const struct slat_victim *victim = victims; victim < victims + count; victim++) {
		for (uint64_t at = 0; at < victim->bytes; at += span(0), picked++) {
			const size_t page = (victim->start.value + at - one.hva) / span(0);
			const enum slat_page_event fate = SLAT_PAGE_EVICTED + roll(3);

			assert_true(reference[page].resident && !reference[page].pinned);
			note(&one, page, 1, fate);
			note_in_reference(page, fate);
		}
	}
	assert_true(picked <= wanted && (!picked || resident - picked >= minimum));
}

static void random_calls_agree_with_a_reference(void)
{
	const uint64_t steps = 600 * setting("SLAT_TEST_SCALE", 1);
	size_t minimum = 0;

	start_racing(1);
	memset(reference, 0, sizeof(reference));
	start_reclaimer();
	start_tenant(&one, RANDOM_PAGES);
	for (uint64_t step = 0; next_turn(step, steps); step++) {
		const size_t first = roll(RANDOM_PAGES), count = 1 + roll(RANDOM_PAGES - first);
		const enum slat_page_event event = roll(3) ? 1 + roll(7) : SLAT_PAGE_ARRIVED;

		note(&one, first, count, event);
		for (size_t page = first; page < first + count; page++)
			note_in_reference(page, event);
		if (!roll(16)) {
			minimum = roll(RANDOM_PAGES / 2);
			slat_reclaim_set_minimum(one.vm, minimum * span(0));
		}
		if (!roll(4))
			next_generation();
		pick_at_random(minimum);
		for (size_t page = 0; page < RANDOM_PAGES; page++) {
			assert_int_equal(age_of(&one, page) < SLAT_AGES, reference[page].resident);
			assert_int_equal(count_evicted(&one, page, 1), reference[page].evicted);
		}
	}
	stop_tenant(&one);
	stop_reclaimer();
}

const struct host_test reclaim_random[] = {
	ON_EACH_FORMAT(random_calls_agree_with_a_reference),
	END_OF_TESTS,
};
