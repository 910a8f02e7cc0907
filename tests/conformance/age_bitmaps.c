/* SPDX-License-Identifier: MIT */
/* slat_age() with its two bitmaps. */
#include "model/aging.h"
#include "random/dice.h"
#include "suite.h"

/* Where two tables meet, in every format. */
#define SEAM (BASE + GIANT)
#define LONGEST 130U

static uint64_t only[MAX_AGED_WORDS];

/* Dense enough for runs of neighbours, which are changed in pairs. The spare bits are set too. */
static const uint64_t *random_only(void)
{
	for (size_t word = 0; word < MAX_AGED_WORDS; word++) {
		only[word] = random_word();
		only[word] |= random_word();
	}
	return only;
}

static void use_most_pages(uint64_t gpa, uint64_t pages)
{
	for (; pages; pages--, gpa += PAGE)
		if (roll(4) && fast_fault(gpa, SLAT_READ, 0) != SLAT_NOT_MAPPED)
			*last_entry(gpa, &(unsigned int){ 0 }) |= arch->accessed_bit;
}

static void age_at_every_alignment(void)
{
	static const uint64_t lengths[] = { 1, 2, 63, 64, 65, LONGEST };
	const uint64_t first = SEAM - 66 * PAGE;

	map_small(first - PAGE, PAGE * LONGEST * 2, SLAT_RWX);
	for (unsigned int hole = 0; hole < 8; hole++)
		unmap(first + roll(LONGEST) * PAGE, PAGE);
	for (uint64_t gpa = first; gpa <= SEAM; gpa += PAGE) {
		for (size_t i = 0; i < COUNT_OF(lengths); i++) {
			if (!exhaustive && roll(3))
				continue;
			use_most_pages(gpa, lengths[i]);
			expect_exact_aging(SLAT_RANGE(gpa, lengths[i] * PAGE), 0,
					   roll(4) ? random_only() : NULL, roll(4));
		}
	}
}

static void aging_bitmaps_are_exact_at_every_alignment(void)
{
	play_episodes(age_at_every_alignment, 1);
}

/* Base pages, a young huge leaf, no table, and the start of a giant leaf. */
static struct slat_range map_a_bit_of_everything(void)
{
	const uint64_t start = SEAM - 2 * HUGE - 3 * PAGE;

	map(start, 3 * PAGE + HUGE, SLAT_RWX);
	map(SEAM, GIANT, SLAT_RWX);
	return SLAT_RANGE(start - PAGE, 2 * HUGE + 74 * PAGE);
}

static void aging_bitmaps_run_across_leaves_of_each_size_and_holes(void)
{
	for (unsigned int way = 0; way < 16; way++) {
		const struct slat_range range = map_a_bit_of_everything();
		const unsigned int flags =
			(way & 1 ? SLAT_AGE_TEST_ONLY : 0) | (way & 2 ? SLAT_AGE_FLUSH : 0);

		for (size_t word = 0; word < MAX_AGED_WORDS; word++)
			only[word] = word ? 0 : BIT(2) | BIT(5);
		for (unsigned int again = 0; again < 2; again++)
			expect_exact_aging(range, flags, way & 4 ? only : NULL, way & 8);
	}
}

static void aging_any_page_of_a_huge_leaf_ages_it_and_no_other_page_does(void)
{
	const uint64_t pages = HUGE / PAGE;
	const uint64_t chosen[] = { 2, 3, 4, pages / 2, pages + 2, pages + 3 };

	for (size_t i = 0; i < COUNT_OF(chosen); i++) {
		uint64_t one[MAX_AGED_WORDS] = { 0 };

		map(BASE + HUGE, HUGE, SLAT_RWX);
		set_bit(one, chosen[i]);
		expect_exact_aging(SLAT_RANGE(BASE + HUGE - 3 * PAGE, HUGE + 6 * PAGE), 0, one,
				   i % 2);
		assert_int_equal(leaf_at(BASE + HUGE).state.accessed,
				 chosen[i] < 3 || chosen[i] >= pages + 3);
	}
}

static void aging_ignores_the_spare_bits_of_the_last_word(void)
{
	const uint64_t beyond = ~UINT64_C(7);

	for (unsigned int level = 0; level <= arch->max_leaf_level; level++) {
		map(BASE, level ? span(level) : 8 * PAGE, SLAT_RWX);
		expect_exact_aging(SLAT_RANGE(BASE, 3 * PAGE), 0, &beyond, true);
		assert_true(leaf_at(BASE + 3 * PAGE).state.accessed);
	}
}

static void aging_reaches_the_first_and_the_last_page_of_the_guest(void)
{
	for (unsigned int end = 0; end < 2; end++) {
		const struct slat_range range =
			SLAT_RANGE(end ? GUEST_BYTES - 64 * PAGE : 0, 64 * PAGE);
		uint64_t young;

		map(range.start.value, range.bytes, SLAT_RWX);
		age_with(range, 0, &(struct slat_aging){ .young = &young });
		assert_int_equal(young, UINT64_MAX);
		age_with(range, 0, &(struct slat_aging){ .young = &young });
		assert_int_equal(young, 0);
	}
}

static void aging_that_only_tests_writes_and_flushes_nothing_and_stops_at_its_answer(void)
{
	const unsigned int flags = SLAT_AGE_TEST_ONLY | SLAT_AGE_FLUSH | SLAT_AGE_SKIP_IDLE;

	map_small(BASE, MAX_AGED_PAGES * PAGE, SLAT_RWX);
	machine.count = (struct machine_counters){ 0 };
	assert_true(age(BASE, MAX_AGED_PAGES * PAGE, SLAT_AGE_TEST_ONLY));
	assert_true(machine.count.reads <= arch->levels * 2 + entries_at(0));
	assert_true(machine.count.yield_offers <= 1);
	expect_exact_aging(SLAT_RANGE(BASE, MAX_AGED_PAGES * PAGE), flags, NULL, true);
	assert_int_equal(machine.count.writes + machine.count.flushes, 0);
}

static void aging_flushes_once_and_only_what_it_made_old(void)
{
	const uint64_t second = BIT(1), none = 0;
	const struct slat_range range = SLAT_RANGE(BASE, 3 * PAGE);
	uint64_t young;

	map(BASE, 3 * PAGE, SLAT_RWX);
	map(BASE + 2 * HUGE, HUGE, SLAT_RWX);
	machine.count.flushes = 0;
	expect_exact_aging(range, SLAT_AGE_FLUSH, &none, true);
	assert_int_equal(machine.count.flushes, 0);

	touch(BASE + PAGE, SLAT_READ);
	expect_exact_aging(range, SLAT_AGE_FLUSH, &second, true);
	touch(BASE + PAGE, SLAT_READ);
	age_with(range, SLAT_AGE_TEST_ONLY, &(struct slat_aging){ .young = &young });
	assert_int_equal(young, 7);

	expect_exact_aging(SLAT_RANGE(BASE, 3 * HUGE), SLAT_AGE_FLUSH, NULL, true);
	assert_int_equal(machine.count.flushes, 2);
	assert_false(age(BASE, 3 * HUGE, SLAT_AGE_FLUSH));
	assert_int_equal(machine.count.flushes, 2);
}

static void aging_gives_the_same_bitmap_however_often_it_yields(void)
{
	map_small(BASE, MAX_AGED_PAGES * PAGE, SLAT_RWX);
	unmap(BASE + 600 * PAGE, 3 * PAGE);
	machine.wants_yield = always;
	machine.count.yields = 0;
	expect_exact_aging(SLAT_RANGE(BASE + PAGE, (MAX_AGED_PAGES - 2) * PAGE),
			   SLAT_AGE_FLUSH | SLAT_AGE_SKIP_IDLE, NULL, true);
	assert_true(machine.count.yields >= 3);
}

const struct test age_bitmap_tests[] = {
	TEST(aging_bitmaps_are_exact_at_every_alignment),
	TEST(aging_bitmaps_run_across_leaves_of_each_size_and_holes),
	TEST(aging_any_page_of_a_huge_leaf_ages_it_and_no_other_page_does),
	TEST(aging_ignores_the_spare_bits_of_the_last_word),
	TEST(aging_reaches_the_first_and_the_last_page_of_the_guest),
	TEST(aging_that_only_tests_writes_and_flushes_nothing_and_stops_at_its_answer),
	TEST(aging_flushes_once_and_only_what_it_made_old),
	TEST(aging_gives_the_same_bitmap_however_often_it_yields),
	END_OF_TESTS,
};
