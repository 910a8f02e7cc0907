/* SPDX-License-Identifier: MIT */
/* How often a hot set refaults beside a scan, against eviction in the order of arrival. */
#include "rig.h"

static struct tenant one;

#define GUEST_PAGES 1024U
#define MEMORY_PAGES (GUEST_PAGES / 2)
#define HOT_PAGES (GUEST_PAGES / 4)
#define HOT_USES_A_STEP 4U
/* The scan goes round the cold pages so often before the hot set moves. */
#define SCANS_A_PHASE 16U

/* The control gets the same accesses and as much memory, and evicts in the order of arrival. */
struct contest {
	/* Which of the control's faults last brought the page in, from 1. */
	uint64_t arrival[GUEST_PAGES];
	uint64_t control_faults;
	uint64_t control_hot_refaults;
	size_t resident;
	uint64_t hot_refaults;
};

static void use_in_both(struct contest *contest, size_t page, bool hot)
{
	const unsigned int age = age_of(&one, page);

	if (!contest->arrival[page] ||
	    contest->control_faults - contest->arrival[page] >= MEMORY_PAGES) {
		contest->control_hot_refaults += hot && contest->arrival[page];
		contest->arrival[page] = ++contest->control_faults;
	}
	if (age >= SLAT_AGES) {
		contest->hot_refaults += hot && age == SLAT_AGE_EVICTED;
		if (contest->resident == MEMORY_PAGES)
			contest->resident -= evict(16 * span(0)) / span(0);
		contest->resident++;
	}
	use(&one, page, 1);
}

/* Refaults that a move of the hot set causes count too. */
static void a_scan_does_not_push_out_a_moving_hot_set(void)
{
	const uint64_t phases = 2 + setting("SLAT_TEST_SCALE", 1);
	struct contest contest = { 0 };
	size_t scan = 0;

	start_racing(2);
	start_reclaimer();
	start_tenant(&one, GUEST_PAGES);
	for (size_t phase = 0, hot = 0; phase < phases; phase++) {
		for (size_t step = 0; step < (size_t)SCANS_A_PHASE * (GUEST_PAGES - HOT_PAGES);
		     step++) {
			do
				scan = (scan + 1) % GUEST_PAGES;
			while ((scan - hot) % GUEST_PAGES < HOT_PAGES);
			use_in_both(&contest, scan, false);
			for (unsigned int i = 0; i < HOT_USES_A_STEP; i++)
				use_in_both(&contest, (hot + roll(HOT_PAGES)) % GUEST_PAGES, true);
		}
		hot = (hot + HOT_PAGES + roll(GUEST_PAGES - 2 * HOT_PAGES)) % GUEST_PAGES;
	}
	print_message("%s: hot pages refaulted %" PRIu64 " times, and %" PRIu64 " under FIFO\n",
		      arch->name, contest.hot_refaults, contest.control_hot_refaults);
	assert_int_equal(stats_of(&one).resident_bytes, contest.resident * span(0));
	assert_true(contest.hot_refaults && contest.resident <= MEMORY_PAGES);
	assert_true(10 * contest.hot_refaults <= contest.control_hot_refaults);
	stop_tenant(&one);
	stop_reclaimer();
}

const struct host_test reclaim_refaults[] = {
	ON_EACH_FORMAT(a_scan_does_not_push_out_a_moving_hot_set),
	END_OF_TESTS,
};
