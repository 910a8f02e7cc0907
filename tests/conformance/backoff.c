/* SPDX-License-Identifier: MIT */
/* NX recovery's back-off. */
#include "policy/policy.h"

#include "suite.h"

#define PASSES 100U
#define HOT_BLOCKS 4U
#define RECORDS ((size_t)SLAT_BACKOFF_SETS * SLAT_BACKOFF_WAYS)

static unsigned int passes_until_recovered(unsigned int ratio)
{
	unsigned int passes = 1;

	for (; !recover(ratio, SLAT_MERGE_IF_FULL, 0).merged; passes++)
		require(passes < 1000, "it is never recovered");
	return passes;
}

static void let_passes_go_by(unsigned int passes)
{
	for (; passes; passes--)
		recover(1, SLAT_MERGE_IF_FULL, 0);
}

static void backoff_makes_each_wait_four_times_as_long_up_to_a_limit(void)
{
	static const unsigned int waits[] = { 1, 4, 16, 64, 64 };

	enable_nx_rule(1);
	for (size_t i = 0; i < COUNT_OF(waits); i++) {
		assert_int_equal(touch(BASE, SLAT_EXECUTE), 1);
		assert_int_equal(passes_until_recovered(1), waits[i]);
	}
	touch(BASE, SLAT_EXECUTE);
	assert_recovery(recover(1, SLAT_MERGE_IF_FULL, SLAT_RECOVER_NO_BACKOFF), .merged = 1);
}

static void backoff_forgives_a_range_that_stayed_huge_for_more_than_ratio_passes(void)
{
	enable_nx_rule(1);
	touch(BASE, SLAT_EXECUTE);
	assert_int_equal(passes_until_recovered(3), 1);
	let_passes_go_by(3);
	touch(BASE, SLAT_EXECUTE);
	assert_int_equal(passes_until_recovered(3), 4);
	let_passes_go_by(4);
	touch(BASE, SLAT_EXECUTE);
	assert_int_equal(passes_until_recovered(3), 1);
}

static void backoff_works_while_the_count_of_passes_wraps(void)
{
	enable_nx_rule(1);
	let_passes_go_by(UINT16_MAX - 1);
	touch(BASE, SLAT_EXECUTE);
	assert_int_equal(passes_until_recovered(2), 1);
	let_passes_go_by(1);
	touch(BASE, SLAT_EXECUTE);
	assert_int_equal(passes_until_recovered(2), 4);
}

/* Between the hot blocks lie as many that are fetched from once, and then only hold data. */
static unsigned int count_fetch_faults(unsigned int ratio, unsigned int flags)
{
	unsigned int faults = 0;

	enable_nx_rule(1);
	for (uint64_t block = 0; block < HOT_BLOCKS * UINT64_C(2); block++)
		touch(BASE + block * HUGE, SLAT_EXECUTE);
	for (unsigned int pass = 1; pass <= PASSES; pass++) {
		recover(ratio, SLAT_MERGE_IF_FULL, flags);
		for (uint64_t hot = BASE; hot < BASE + HUGE * HOT_BLOCKS * 2; hot += 2 * HUGE) {
			faults += touch(hot, SLAT_EXECUTE);
			assert_int_equal(touch(hot + HUGE, SLAT_WRITE), 0);
			assert_true(pass < 2 * ratio || leaf_at(hot + HUGE).level == 1);
		}
		forget_reports();
	}
	return faults;
}

/* The policy is the same for every format, and plain recovery of real tables takes long. */
static bool is_quick_or_usual(void)
{
	return exhaustive || is_fake() ||
	       (arch->kind == SLAT_FORMAT_EPT && !arch->flags && arch->levels == 4);
}

static void backoff_spares_hot_code_nine_fetch_faults_in_ten(void)
{
	for (unsigned int ratio = 1; ratio <= 4; ratio *= 2) {
		const unsigned int plain = count_fetch_faults(ratio, SLAT_RECOVER_NO_BACKOFF);
		const unsigned int with_backoff = count_fetch_faults(ratio, 0);

		print_message("fetch faults of %u hot blocks in %u passes at ratio %u: "
			      "%u oldest-first, %u with back-off\n",
			      HOT_BLOCKS, PASSES, ratio, plain, with_backoff);
		/* At 4, a table has only 25 turns, and three of them are recoveries. */
		assert_true(with_backoff && plain >= (ratio < 4 ? 10 : 8) * with_backoff);
	}
}

static void backoff_holds_for_hot_code_in_a_giant_page(void)
{
	unsigned int faults = 0;

	enable_nx_rule(2);
	touch(BASE, SLAT_EXECUTE);
	for (unsigned int pass = 0; pass < 21; pass++) {
		recover(1, SLAT_MERGE_IF_FULL, 0);
		faults += touch(BASE, SLAT_EXECUTE);
	}
	assert_int_equal(faults, 3);
	let_passes_go_by(64);
	expect_leaves(BASE, GIANT, 2, SLAT_RW);
}

/* More tables than the model has, so these are only headers. Each is fetched from at once. */
static size_t count_recoveries(struct slat_backoff *backoff, uint64_t start, size_t ranges,
			       uint16_t first_pass)
{
	static struct {
		uint16_t marked_in_pass;
		bool recovered;
	} hot[2 * RECORDS];
	size_t recoveries = 0;

	for (size_t i = 0; i < ranges; i++) {
		hot[i].marked_in_pass = first_pass;
		hot[i].recovered = false;
	}
	for (uint16_t pass = first_pass + 1; pass <= first_pass + PASSES; pass++) {
		for (size_t i = 0; i < ranges; i++) {
			const struct slat_table table = { .gpa = start + i * HUGE,
							  .marked_in_pass = hot[i].marked_in_pass };

			if (!slat_backoff_is_due(backoff, &table, pass, 1))
				continue;
			hot[i].marked_in_pass = pass;
			hot[i].recovered = true;
			recoveries++;
		}
	}
	for (size_t i = 0; i < ranges; i++)
		assert_true(hot[i].recovered);
	return recoveries;
}

static void backoff_settles_as_many_ranges_as_it_has_records_and_reuses_stale_ones(void)
{
	static struct slat_backoff backoff;

	backoff = (struct slat_backoff){ 0 };
	/* Each that has a record is recovered 4 times, and each of the others in every pass. */
	assert_int_equal(count_recoveries(&backoff, 0, 2 * RECORDS, 0), RECORDS * (4 + PASSES));
	assert_in_range(count_recoveries(&backoff, 2 * RECORDS * HUGE, RECORDS / 2, PASSES),
			RECORDS / 2 * 4, RECORDS / 2 * PASSES / 10);
}

const struct test backoff_tests[] = {
	TEST(backoff_makes_each_wait_four_times_as_long_up_to_a_limit),
	TEST(backoff_forgives_a_range_that_stayed_huge_for_more_than_ratio_passes),
	TEST_IF(backoff_works_while_the_count_of_passes_wraps, is_fake),
	TEST_IF(backoff_spares_hot_code_nine_fetch_faults_in_ten, is_quick_or_usual),
	TEST_IF(backoff_holds_for_hot_code_in_a_giant_page, has_giant_leaves),
	TEST_IF(backoff_settles_as_many_ranges_as_it_has_records_and_reuses_stale_ones,
		is_quick_or_usual),
	END_OF_TESTS,
};
