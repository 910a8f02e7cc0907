/* SPDX-License-Identifier: MIT */
/* SLAT_AGE_SKIP_IDLE */
#include <sanitizer/asan_interface.h>

#include "model/aging.h"
#include "random/dice.h"
#include "suite.h"

#define EXACTLY (SLAT_AGE_SKIP_IDLE | SLAT_AGE_FLUSH)
#define ROUNDS 30U
#define USES_PER_ROUND 4U
#define MAX_WINDOW_WORDS 8192U

static bool marks_no_tables(void)
{
	return !marks_tables();
}

/* Scans have no pause point, so it is ASan that watches them. */
static bool age_without_reading(const struct frame *table)
{
	bool young;

	ASAN_POISON_MEMORY_REGION(table->entries, table->bytes);
	young = age(0, GUEST_BYTES, EXACTLY);
	ASAN_UNPOISON_MEMORY_REGION(table->entries, table->bytes);
	return young;
}

static void aging_does_not_read_an_idle_subtree(void)
{
	for (unsigned int level = 0; level < arch->levels - 1; level++) {
		const uint64_t idle = span(level + 1) + 4 * PAGE;

		machine_restart(machine.options);
		map(0, PAGE, SLAT_RWX);
		map(idle, PAGE, SLAT_RWX);
		assert_true(age(0, GUEST_BYTES, EXACTLY));
		touch(0, SLAT_READ);
		assert_true(age_without_reading(table_at(idle, level)));

		machine.count = (struct machine_counters){ 0 };
		assert_false(age_without_reading(table_at(0, arch->levels - 2)));
		assert_int_equal(machine.count.writes + machine.count.flushes, 0);
		touch(idle, SLAT_READ);
		assert_true(age(0, GUEST_BYTES, EXACTLY));
	}
}

static void aging_leaves_a_table_marked_unless_it_ages_all_of_its_leaves(void)
{
	uint64_t all[MAX_AGED_WORDS];

	for (size_t word = 0; word < MAX_AGED_WORDS; word++)
		all[word] = UINT64_MAX;
	map_small(BASE, HUGE, SLAT_RWX);
	expect_exact_aging(SLAT_RANGE(BASE, HUGE), EXACTLY | SLAT_AGE_TEST_ONLY, NULL, true);
	expect_exact_aging(SLAT_RANGE(BASE + PAGE, HUGE), EXACTLY, NULL, true);
	expect_exact_aging(SLAT_RANGE(BASE - PAGE, HUGE), EXACTLY, NULL, true);
	expect_exact_aging(SLAT_RANGE(BASE, HUGE), EXACTLY, all, true);
	expect_exact_aging(SLAT_RANGE(BASE, HUGE), SLAT_AGE_FLUSH, NULL, true);
	assert_false(is_below_idle_table(BASE));
	expect_exact_aging(SLAT_RANGE(BASE, HUGE), EXACTLY, NULL, true);
	assert_true(is_below_idle_table(BASE));
}

static void aging_without_a_flush_lets_a_walk_cache_hide_a_table(void)
{
	map(BASE, 3 * PAGE, SLAT_RWX);
	touch(BASE, SLAT_READ);
	assert_true(age(BASE, HUGE, SLAT_AGE_SKIP_IDLE));
	touch(BASE + PAGE, SLAT_READ);
	assert_false(age(BASE, HUGE, EXACTLY));
	assert_true(age(BASE, HUGE, SLAT_AGE_TEST_ONLY));

	/* Another vCPU has nothing cached. */
	assert_true(guest_access(2, BASE + 2 * PAGE, SLAT_READ, &(uint64_t){ 0 }));
	expect_exact_aging(SLAT_RANGE(BASE, HUGE), EXACTLY, NULL, true);
	assert_false(leaf_at(BASE + PAGE).state.accessed);
}

static void aging_finds_a_page_that_was_never_used_once_its_table_is(void)
{
	uint64_t young;

	map(BASE, PAGE, SLAT_RWX);
	age(BASE, HUGE, EXACTLY);
	map(BASE + PAGE, PAGE, SLAT_RWX);
	assert_false(age(BASE, HUGE, EXACTLY));
	touch(BASE, SLAT_READ);
	age_with(SLAT_RANGE(BASE, 3 * PAGE), EXACTLY, &(struct slat_aging){ .young = &young });
	assert_int_equal(young, 3);
}

static void aging_skips_nothing_where_hardware_marks_no_tables(void)
{
	map(BASE, PAGE, SLAT_RWX);
	machine.count.writes = 0;
	assert_true(age(0, GUEST_BYTES, EXACTLY));
	assert_int_equal(machine.count.writes, 1);
	map(BASE + PAGE, PAGE, SLAT_RWX);
	assert_true(age(0, GUEST_BYTES, EXACTLY));
}

static uint64_t use_a_random_page(void)
{
	const uint64_t gpa = random_page();
	uint64_t hpa;

	if (!guest_access(roll(CPU_COUNT), gpa, SLAT_READ, &hpa))
		touch(gpa, SLAT_READ);
	return gpa;
}

static void reshape(void)
{
	const struct slat_range range = random_range();

	if (roll(3))
		split(random_page(), PAGE, roll(4) ? 0 : 1);
	else
		merge(range.start.value, range.bytes, SLAT_MERGE_IF_FULL);
}

/* The guest also runs during each call, to leave its caches as misleading as it can. */
static void age_round_after_round(void)
{
	static uint64_t young[MAX_WINDOW_WORDS];

	map(WINDOW, GIANT, SLAT_RWX);
	map(WINDOW + GIANT, GIANT, SLAT_RWX);
	machine.wants_yield = coin;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		const struct slat_range range =
			coin() ? SLAT_RANGE(WINDOW, WINDOW_BYTES) : random_range();
		uint64_t used[USES_PER_ROUND];

		machine.at_each_step = sometimes_access;
		age(range.start.value, range.bytes, EXACTLY);
		machine.at_each_step = NULL;

		for (size_t i = 0; i < USES_PER_ROUND; i++)
			used[i] = use_a_random_page();
		reshape();
		age_with(range, EXACTLY, &(struct slat_aging){ .young = young });
		for (size_t i = 0; i < USES_PER_ROUND; i++)
			require(!overlaps(range, used[i], PAGE) ||
					has_bit(young, (used[i] - range.start.value) / PAGE),
				"the access to %#" PRIx64 " escaped", used[i]);
		forget_reports();
	}
}

static void aging_that_skips_and_flushes_misses_no_access(void)
{
	play_episodes(age_round_after_round, marks_tables() ? 2 : 1);
}

const struct test age_idle_tests[] = {
	TEST_IF(aging_does_not_read_an_idle_subtree, marks_tables),
	TEST_IF(aging_leaves_a_table_marked_unless_it_ages_all_of_its_leaves, marks_tables),
	TEST_IF(aging_without_a_flush_lets_a_walk_cache_hide_a_table, marks_tables),
	TEST_IF(aging_finds_a_page_that_was_never_used_once_its_table_is, marks_tables),
	TEST_IF(aging_skips_nothing_where_hardware_marks_no_tables, marks_no_tables),
	TEST(aging_that_skips_and_flushes_misses_no_access),
	END_OF_TESTS,
};
