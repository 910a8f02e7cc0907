/* SPDX-License-Identifier: MIT */
/* A note needs no lock, so one can come just after any call has read the page's word. */
#include "rig.h"

static struct tenant one;
static enum slat_page_event interruption;
static size_t reads_to_go;

static void interrupt_at_one_read(void)
{
	if (--reads_to_go)
		return;
	after_page_read = NULL;
	note(&one, 0, 1, interruption);
}

/* Plays @call on a VM of one page, once with @event after each of its reads. */
static void interrupt_each_read(void (*call)(void), slat_reclaim_ager *age,
				enum slat_page_event event, void (*verify)(void))
{
	bool interrupted = true;

	interruption = event;
	for (size_t read = 1; interrupted; read++) {
		start_reclaimer();
		start_mixed_tenant(&one, 1, span(0), 0, age);
		use(&one, 0, 1);
		reads_to_go = read;
		after_page_read = interrupt_at_one_read;
		call();
		interrupted = !after_page_read;
		after_page_read = NULL;
		require(interrupted || read > 1, "the call met no pause point");
		if (interrupted)
			verify();
		note(&one, 0, 1, SLAT_PAGE_KEPT);
		stop_tenant(&one);
		stop_reclaimer();
	}
}

static size_t victims;

static void pick(void)
{
	struct slat_victim victim;

	victims = slat_reclaim_pick(reclaim, span(0), &victim, 1);
}

static void note_a_use(void)
{
	note(&one, 0, 1, SLAT_PAGE_USED);
}

static void page_stays(void)
{
	assert_int_equal(victims, 0);
	assert_int_equal(evict(UINT64_MAX), 0);
	assert_int_equal(stats_of(&one).resident_bytes, span(0));
}

static void a_pin_holds_whichever_call_it_interrupts(void)
{
	victims = 0;
	interrupt_each_read(note_a_use, NULL, SLAT_PAGE_PINNED, page_stays);
	interrupt_each_read(next_generation, NULL, SLAT_PAGE_PINNED, page_stays);
	interrupt_each_read(pick, NULL, SLAT_PAGE_PINNED, page_stays);
	interrupt_each_read(pick, use_everything_first, SLAT_PAGE_PINNED, page_stays);
}

static void page_was_picked(void)
{
	assert_int_equal(victims, 1);
}

static void a_forced_pick_takes_a_page_that_is_used_just_then(void)
{
	interrupt_each_read(pick, use_everything_first, SLAT_PAGE_USED, page_was_picked);
}

const struct host_test reclaim_interruptions[] = {
	ONCE(a_pin_holds_whichever_call_it_interrupts),
	ONCE(a_forced_pick_takes_a_page_that_is_used_just_then),
	END_OF_TESTS,
};
