/* SPDX-License-Identifier: MIT */
/* No write escapes the dirty log. */
#include "model/block.h"
#include "suite.h"

static void protect_mask(void)
{
	assert_ok(SHARED(slat_write_protect_mask(me->worker, SLAT_GPA(BASE), 2, 0)));
}

static void clean_mask(void)
{
	assert_ok(SHARED(slat_clear_dirty_mask(me->worker, SLAT_GPA(BASE), 2, 0)));
}

/* A write to PROBE faults, or shows in the next harvest. */
static void expect_next_write_logged(void)
{
	forget_reports();
	if (!guest_can(PROBE, SLAT_WRITE))
		return;
	assert_true(leaf_at(PROBE).state.dirty);
	clear_dirty(BASE, HUGE);
	assert_true(reported_dirty(PROBE));
}

static void dirty_huge_leaf(void)
{
	map(BASE, HUGE, SLAT_RWX);
	touch(PROBE, SLAT_WRITE);
}

static void protect_and_try_to_write(void)
{
	protect_block();
	assert_false(guest_can(PROBE, SLAT_WRITE));
}

static void children_are_protected(void)
{
	expect_leaves(BASE, HUGE, 0, SLAT_RX);
}

static void expect_clean(const struct leaf *leaf, void *context)
{
	(void)context;
	assert_false(leaf->state.dirty);
}

static void children_are_clean(void)
{
	expect_counts(leaves_per_table(0), 0, 0);
	visit_leaves(SLAT_RANGE(BASE, HUGE), expect_clean, NULL);
	assert_true(reported_dirty(PROBE));
	expect_next_write_logged();
}

static void block_is_empty(void)
{
	expect_counts(0, 0, 0);
	assert_true(reported_dirty(PROBE));
}

/* In some plays, the split's freeze falls between the pass's read and its write. */
static void protect_and_harvest_follow_a_huge_leaf_that_changes_under_them(void)
{
	const struct race races[] = {
		{ dirty_huge_leaf, protect_and_try_to_write, split_block, children_are_protected },
		{ dirty_huge_leaf, split_block, protect_and_try_to_write, children_are_protected },
		{ dirty_huge_leaf, clean_block, split_block, children_are_clean },
		{ dirty_huge_leaf, split_block, clean_block, children_are_clean },
		{ dirty_huge_leaf, protect_block, unmap_block, block_is_empty },
		{ dirty_huge_leaf, clean_block, unmap_block, block_is_empty },
	};

	for (size_t i = 0; i < COUNT_OF(races); i++)
		explore(races[i]);
}

static bool guest_wrote;
static size_t writes_that_got_through;

/* Reading warms the walk cache, so that the write can go through a table that is unlinked. */
static void make_clean_and_cached(void)
{
	clear_dirty(BASE, HUGE);
	touch(PROBE, SLAT_READ);
	forget_reports();
}

static void clean_pages(void)
{
	map(BASE, 3 * PAGE, SLAT_RW);
	make_clean_and_cached();
}

static void clean_huge_leaf(void)
{
	map(BASE, HUGE, SLAT_RW);
	make_clean_and_cached();
}

/* Without the lock, which the other thread may hold exclusively. */
static void write_if_possible(void)
{
	guest_wrote = guest_can(PROBE, SLAT_WRITE);
	if (!guest_wrote && !arch->dirty_bit && fast_fault(PROBE, SLAT_WRITE, 1) == SLAT_OK)
		guest_wrote = guest_can(PROBE, SLAT_WRITE);
	writes_that_got_through += guest_wrote;
}

static void write_is_on_record(void)
{
	if (guest_wrote && !reported_dirty(PROBE))
		assert_true(leaf_at(PROBE).state.dirty);
}

static void replace_by_read_only_leaf(void)
{
	struct slat_fault fault = fault_for(BASE + HUGE - PAGE, SLAT_READ, 1);

	fault.permissions = SLAT_READ;
	assert_ok(handle_fault(fault));
}

static void expect_no_write_lost(void (*arrange)(void), void (*operation)(void))
{
	writes_that_got_through = 0;
	explore((struct race){ arrange, operation, write_if_possible, write_is_on_record });
	assert_true(writes_that_got_through > 1);
}

static void write_in_the_middle_of_an_operation_is_not_lost(void)
{
	void (*const on_pages[])(void) = {
		unmap_probe, protect_block,  protect_mask, clean_block,
		clean_mask,  make_read_only, age_block,
	};
	void (*const on_a_huge_leaf[])(void) = {
		unmap_block, protect_block, clean_block, split_block, age_block,
	};

	for (size_t i = 0; i < COUNT_OF(on_pages); i++)
		expect_no_write_lost(clean_pages, on_pages[i]);
	for (size_t i = 0; i < COUNT_OF(on_a_huge_leaf); i++)
		expect_no_write_lost(clean_huge_leaf, on_a_huge_leaf[i]);
}

static void write_through_an_unlinked_table_is_not_lost(void)
{
	expect_no_write_lost(clean_pages, unmap_block);
	expect_no_write_lost(clean_pages, drop_block);
	expect_no_write_lost(clean_pages, replace_by_read_only_leaf);
	expect_no_write_lost(clean_huge_leaf, unmap_upper_table);
}

static void probe_is_not_writable(void)
{
	write_is_on_record();
	assert_false(guest_can(PROBE, SLAT_WRITE));
}

static void write_in_the_middle_does_not_keep_a_page_writable(void)
{
	explore((struct race){ clean_pages, make_read_only, write_if_possible,
			       probe_is_not_writable });
}

static void harvest_then_write(void)
{
	clean_block();
	forget_reports();
	write_if_possible();
}

/* The merged leaf is born dirty to stand for such writes, but a harvest can clean it first. */
static void write_through_a_merged_table_after_a_harvest_is_not_lost(void)
{
	explore((struct race){ clean_pages, merge_block, harvest_then_write, write_is_on_record });
}

static void starting_a_log_flushes_leaves_that_only_look_protected(void)
{
	void (*const starts[])(void) = { protect_block, protect_mask, clean_block, clean_mask };

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		touch(PROBE, SLAT_WRITE);
		age(0, GUEST_BYTES, 0);
		starts[i]();
		if (starts[i] == protect_block || starts[i] == protect_mask)
			assert_false(guest_can(PROBE, SLAT_WRITE));
		expect_next_write_logged();
	}
}

static void write_after_logging_stops_takes_one_fault(void)
{
	for (unsigned int logged_writes = 0; logged_writes < 2; logged_writes++) {
		machine_restart(machine.options);
		machine.policy.max_level = 1;
		touch(BASE, SLAT_WRITE);
		start_logging(BASE, HUGE);
		if (logged_writes)
			touch(BASE, SLAT_WRITE);
		machine.policy.logging = false;
		assert_int_equal(touch(BASE + HUGE / 2, SLAT_WRITE), 1);
	}
}

enum {
	CLEANED = 1,
	PROTECTED = 2,
	AGED = 4,
	LOGGED = 8,
	NX_RULE = 16,
	ALL_STATES = 32
};

static void expect_one_fault_to_do(unsigned int state, unsigned int level, unsigned int access)
{
	struct slat_fault fault = fault_for(PROBE, access, state & LOGGED ? 0 : 1);

	fault.flags = state & LOGGED ? SLAT_FAULT_LOGGED : 0;
	map(block_start(PROBE, level), span(level), SLAT_RWX);
	if (state & CLEANED)
		clean_block();
	if (state & PROTECTED)
		protect_block();
	if (state & AGED)
		age(BASE, HUGE, SLAT_AGE_FLUSH);
	if (!guest_can(PROBE, access)) {
		assert_ok(handle_fault(fault));
		require(guest_can(PROBE, access), "access %u recurs in state %u at level %u",
			access, state, level);
	}
	unmap_block();
}

static void handled_fault_does_not_recur(void)
{
	for (unsigned int state = 0; state < ALL_STATES; state++) {
		if (state == NX_RULE)
			machine_restart(
				(struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES });
		for (unsigned int level = 0; level < 2; level++)
			for (unsigned int access = SLAT_READ; access <= SLAT_EXECUTE; access <<= 1)
				expect_one_fault_to_do(state, level, access);
	}
}

const struct test logging_hazards[] = {
	TEST(protect_and_harvest_follow_a_huge_leaf_that_changes_under_them),
	TEST(write_in_the_middle_of_an_operation_is_not_lost),
	TEST(write_in_the_middle_does_not_keep_a_page_writable),
	TEST(write_through_an_unlinked_table_is_not_lost),
	TEST(write_through_a_merged_table_after_a_harvest_is_not_lost),
	TEST(starting_a_log_flushes_leaves_that_only_look_protected),
	TEST(write_after_logging_stops_takes_one_fault),
	TEST(handled_fault_does_not_recur),
	END_OF_TESTS,
};
