/* SPDX-License-Identifier: MIT */
/* The dirty log as a list of pages. */
#include "parts.h"

/* Its bitmap's summary has three layers. */
#define SLOT_PAGES (UINT64_C(64) * 64 * 65 + 3)
#define ROOM 16U

static void expect_take(uint64_t first, size_t room, const uint64_t *pages, size_t count)
{
	uint64_t taken[ROOM];

	assert_int_equal(take_log(RAM, first, taken, room), count);
	if (count)
		assert_memory_equal(taken, pages, count * sizeof(*pages));
}

static void write_pages(const uint64_t *pages, size_t count)
{
	while (count--)
		write_page(pages[count]);
}

#define SPREAD PAGES(0, 63, 64, 4095, 4096, 262143, 262144, SLOT_PAGES - 1)

static void take_in_order(unsigned int flags)
{
	add_ram(SLOT_PAGES * PAGE, 0);
	start_log(RAM, flags);
	expect_take(0, ROOM, NO_PAGES);
	for (unsigned int round = 0; round < 3; round++) {
		write_pages(SPREAD);
		use(BASE + 5 * PAGE, SLAT_READ);
		machine.count.flushes = 0;
		expect_take(0, ROOM, SPREAD);
		expect_take(0, ROOM, NO_PAGES);
		assert_int_equal(machine.count.flushes, 1);
		expect_log(RAM, NO_PAGES);
	}
}

static void take_lists_the_written_pages_in_order_and_rearms_them_with_one_flush(void)
{
	for_each_way_to_log(take_in_order);
}

static void take_in_parts(unsigned int flags)
{
	add_ram(SLOT_PAGES * PAGE, 0);
	start_log(RAM, flags);
	write_pages(PAGES(1, 2, 3, 70, 5000, SLOT_PAGES - 1));
	expect_take(2, 1, PAGES(2));
	expect_take(3, 2, PAGES(3, 70));
	expect_take(71, 2, PAGES(5000, SLOT_PAGES - 1));
	expect_take(SLOT_PAGES, 2, NO_PAGES);
	expect_log(RAM, PAGES(1));
}

static void take_leaves_what_lies_before_its_first_page_or_does_not_fit(void)
{
	for_each_way_to_log(take_in_parts);
}

static void take_sees_every_way_of_setting_and_clearing_a_bit(void)
{
	const uint64_t bit = BIT(7);

	add_ram(SLOT_PAGES * PAGE, 0);
	start_log(RAM, 0);
	write_page(9000);
	copy_round();
	assert_ok(slat_log_put_back(me->agent, RAM->handle, 4097, 1, &bit));
	assert_ok(slat_log_mark(me->agent, SLAT_GPA(BASE + 4096 * PAGE - 1), 2));
	expect_take(0, ROOM, PAGES(4095, 4096, 4097 * 64 + 7));
}

static void take_that_yields_at_every_offer_lists_each_page_once(void)
{
	uint64_t taken[40];

	add_ram(SLOT_PAGES * PAGE, 0);
	start_log(RAM, has_dirty_bit() ? SLAT_LOG_SCAN : 0);
	for (uint64_t i = 0; i < COUNT_OF(taken); i++)
		write_page(100 * i);
	machine.wants_yield = always;
	assert_int_equal(take_log(RAM, 0, taken, COUNT_OF(taken)), COUNT_OF(taken));
	for (uint64_t i = 0; i < COUNT_OF(taken); i++)
		assert_int_equal(taken[i], 100 * i);
	assert_true(vm_stats().yields >= 4);
}

static void expect_refusal(uint64_t first, size_t room, enum slat_result result)
{
	uint64_t page;

	assert_result(slat_log_take(me->agent, RAM->handle, first, &page, &room), result);
	assert_int_equal(room, 0);
}

static void take_refuses_bad_arguments_and_keeps_the_log(void)
{
	add_ram(4 * PAGE, 0);
	expect_refusal(0, 1, SLAT_NOT_LOGGING);
	start_log(RAM, 0);
	write_page(3);
	expect_refusal(0, 0, SLAT_EMPTY_RANGE);
	expect_refusal(5, 1, SLAT_OUTSIDE_SLOT);
	expect_take(0, SIZE_MAX, PAGES(3));
}

/* Races */

static unsigned int way;

/* The summary still has the bit of the target's word, which is zero. */
static void arrange_stale_summary(void)
{
	add_ram(SLOT_PAGES * PAGE, 0);
	start_log(RAM, way);
	write_page(1);
	expect_take(0, 1, PAGES(1));
	write_page(70);
}

static void take_all(void)
{
	uint64_t taken[ROOM];

	take_log(RAM, 0, taken, ROOM);
}

static void write_target(void)
{
	write_page(1);
}

static void next_take_has_every_write(void)
{
	take_all();
	assert_int_equal(RAM->written[0] | RAM->written[1], 0);
	write_target();
	expect_take(0, ROOM, PAGES(1));
}

static void race_in(unsigned int flags)
{
	void (*const others[])(void) = { write_target, take_all, copy_round };

	way = flags;
	for (size_t i = 0; i < COUNT_OF(others) && !(flags & SLAT_LOG_SPLIT_EAGERLY); i++)
		explore((struct race){ arrange_stale_summary, take_all, others[i],
				       next_take_has_every_write });
}

static void write_or_round_at_any_step_of_a_take_is_not_lost(void)
{
	for_each_way_to_log(race_in);
}

const struct test vm_take_tests[] = {
	TEST(take_lists_the_written_pages_in_order_and_rearms_them_with_one_flush),
	TEST(take_leaves_what_lies_before_its_first_page_or_does_not_fit),
	TEST(take_sees_every_way_of_setting_and_clearing_a_bit),
	TEST(take_that_yields_at_every_offer_lists_each_page_once),
	TEST(take_refuses_bad_arguments_and_keeps_the_log),
	TEST(write_or_round_at_any_step_of_a_take_is_not_lost),
	END_OF_TESTS,
};
