/* SPDX-License-Identifier: MIT */
/* The host takes a page back, or starts a log, while housekeeping is under way. */
#include "suite.h"

#define PROBE (BASE + HUGE + PAGE)

static void retire_with_dirty_pages(void)
{
	for (unsigned int block = 0; block < 3; block++)
		touch(BASE + block * HUGE + PAGE, SLAT_WRITE);
	machine_retire();
}

/* From here on, the model fails any report on the page. */
static void take_probe_back(void)
{
	take_page_back(PROBE);
}

static void take_probe_back_after_its_report(void)
{
	take_probe_back();
	assert_true(reported_dirty(PROBE));
}

static void each_page_was_reported_once(void)
{
	assert_int_equal(reported_dirty_bytes(), 3 * PAGE);
	expect_counts(0, 0, 0);
}

static void teardown_reports_nothing_on_a_page_that_was_taken_back(void)
{
	explore((struct race){ retire_with_dirty_pages, tear_down, take_probe_back_after_its_report,
			       each_page_was_reported_once });
}

static void two_threads_can_tear_one_tree_down(void)
{
	explore((struct race){ retire_with_dirty_pages, tear_down, tear_down,
			       each_page_was_reported_once });
}

/* Tables with holes, and a huge leaf that a merge would make writable again. */
static void arrange_blocks_to_merge(void)
{
	for (unsigned int block = 0; block < 3; block++)
		map(BASE + block * HUGE, 2 * PAGE, SLAT_RWX);
	map(BASE + 3 * HUGE, HUGE, SLAT_RWX);
	write_protect(BASE, GIANT);
}

static enum slat_merge_verdict judge_by_policy(void *caller, struct slat_gpa start,
					       unsigned int level)
{
	bool keep = machine.policy.logging ||
		    overlaps(machine.policy.invalidating, start.value, span(level));

	(void)caller;
	machine_step(false);
	return keep ? SLAT_MERGE_KEEP : SLAT_MERGE_FILL;
}

static void merge_by_policy(void)
{
	assert_ok(SHARED(slat_merge(me->worker, SLAT_RANGE(BASE, GIANT), judge_by_policy, 0)));
}

static void log_the_slot(void)
{
	start_logging(BASE, GIANT);
}

static void expect_not_writable(const struct leaf *leaf, void *context)
{
	(void)context;
	assert_false(leaf->state.allowed & SLAT_WRITE);
}

static void nothing_is_writable(void)
{
	assert_true(visit_leaves(SLAT_RANGE(BASE, GIANT), expect_not_writable, NULL) > HUGE);
}

static void merge_leaves_no_writable_leaf_in_a_slot_that_began_logging(void)
{
	explore((struct race){ arrange_blocks_to_merge, merge_by_policy, log_the_slot,
			       nothing_is_writable });
}

static void probe_is_unmapped(void)
{
	expect_unmapped(PROBE, PAGE);
}

static void merge_maps_no_page_whose_invalidation_has_begun(void)
{
	explore((struct race){ arrange_blocks_to_merge, merge_by_policy, take_probe_back,
			       probe_is_unmapped });
}

const struct test invalidation_hazards[] = {
	TEST(teardown_reports_nothing_on_a_page_that_was_taken_back),
	TEST(two_threads_can_tear_one_tree_down),
	TEST(merge_leaves_no_writable_leaf_in_a_slot_that_began_logging),
	TEST(merge_maps_no_page_whose_invalidation_has_begun),
	END_OF_TESTS,
};
