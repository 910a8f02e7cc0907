/* SPDX-License-Identifier: MIT */
/* Which pages go. */
#include "rig.h"

static struct tenant one, other;

/* The sets are interleaved, so neither order nor neighbourhood tells them apart. */
static void pages_used_once_go_before_the_guests_and_the_hosts(void)
{
	const size_t each = 100;

	for (size_t once = 0; once < 3; once++) {
		start_reclaimer();
		start_tenant(&one, 3 * each);
		use(&one, 0, 3 * each);
		for (unsigned int round = 0; round < 3; round++) {
			next_generation();
			for (size_t i = 0; i < each; i++) {
				use(&one, 3 * i + (once + 1) % 3, 1);
				note(&one, 3 * i + (once + 2) % 3, 1, SLAT_PAGE_USED);
			}
		}
		assert_int_equal(evict(each * span(0)), each * span(0));
		for (size_t page = 0; page < 3 * each; page++)
			assert_int_equal(count_evicted(&one, page, 1), page % 3 == once);
		stop_tenant(&one);
		stop_reclaimer();
	}
}

static void the_oldest_go_first_whichever_vm_has_them(void)
{
	start_reclaimer();
	start_tenant(&one, 6);
	start_tenant(&other, 6);
	for (size_t i = 12; i--;) {
		use(i % 2 ? &one : &other, i / 2, 1);
		next_generation();
	}
	for (size_t i = 12; i--;) {
		assert_int_equal(evict(span(0)), span(0));
		assert_int_equal(count_evicted(i % 2 ? &one : &other, i / 2, 1), 1);
	}
	stop_tenant(&other);
	stop_tenant(&one);
	stop_reclaimer();
}

static void a_page_that_stays_in_the_tlb_stays_young(void)
{
	start_reclaimer();
	start_tenant(&one, 1);
	for (unsigned int round = 0; round < 4; round++) {
		use(&one, 0, 1);
		next_generation();
		assert_int_equal(age_of(&one, 0), 0);
	}
	stop_tenant(&one);
	stop_reclaimer();
}

static void a_page_is_as_young_as_any_alias(void)
{
	start_reclaimer();
	start_tenant(&one, 8);
	add_slot(slat_posix_agent(one.thread), SLAT_RANGE(2 * span(1), 4 * span(0)),
		 hva_of(&one, 2).value, 0);
	use(&one, 0, 8);
	next_generation();
	read_gpa(&one, 2 * span(1) + span(0));
	next_generation();
	for (size_t page = 0; page < 8; page++)
		assert_int_equal(age_of(&one, page), page != 3);
	stop_tenant(&one);
	stop_reclaimer();
}

/* Pages of @page_bytes, mapped by leaves of @leaf_bytes. The guest goes on using a corner of one.
 */
static void expect_whole_pages(uint64_t page_bytes, uint64_t leaf_bytes)
{
	const uint64_t unit = page_bytes > leaf_bytes ? page_bytes : leaf_bytes;
	const size_t pages = unit / page_bytes;

	start_reclaimer();
	start_mixed_tenant(&one, 3 * pages, page_bytes, leaf_bytes, NULL);
	use(&one, 0, 3 * pages);
	for (unsigned int round = 0; round < 3; round++) {
		next_generation();
		read_gpa(&one, 2 * unit - 1);
	}
	assert_int_equal(evict(1), page_bytes);
	assert_int_equal(evict(2 * unit - page_bytes), 2 * unit - page_bytes);
	assert_int_equal(count_evicted(&one, pages, pages), 0);
	read_gpa(&one, unit);
	assert_ok(slat_reclaim_age(reclaim, SLAT_RECLAIM_EVERYWHERE));
	assert_int_equal(stats_of(&one).bytes_by_age[0], unit);
	stop_tenant(&one);
	stop_reclaimer();
}

static void huge_pages_and_huge_leaves_have_one_age(void)
{
	expect_whole_pages(4 * span(0), span(0));
	expect_whole_pages(span(1), span(1));
	expect_whole_pages(span(1), span(0));
	expect_whole_pages(span(0), span(1));
	if (has_giant_leaves()) {
		expect_whole_pages(span(2), span(2));
		expect_whole_pages(span(2), span(1));
	}
}

static void a_walk_asks_once_for_many_tables_and_skips_idle_ones(void)
{
	const size_t table = entries_at(0);
	struct slat_reclaim_stats stats;
	unsigned int walks = 0;

	start_reclaimer();
	start_mixed_tenant(&one, 9 * table, span(0), 0, count_questions);
	for (size_t i = 0; i < 8; i++)
		use(&one, i * table, 2);
	next_generation();
	/* A question is about 32,768 pages at most. */
	assert_int_equal(one.questions, (8 * table + 32767) / 32768);
	assert_int_equal(stats_of(&one).tables_walked, 8);

	/* Each walk asks about the busy table; the second, and then one in eight, about the rest.
	 */
	for (unsigned int round = 0; round < 9; round++) {
		use(&one, 0, 1);
		next_generation();
	}
	stats = stats_of(&one);
	assert_int_equal(stats.tables_walked, 8 + 9 + 2 * 7);
	assert_int_equal(stats.tables_skipped, 7 * 7);

	use(&one, 3 * table, 1);
	assert_ok(slat_reclaim_age(reclaim, SLAT_RECLAIM_EVERYWHERE));
	assert_int_equal(age_of(&one, 3 * table), 0);
	use(&one, 5 * table, 1);
	for (; age_of(&one, 5 * table); walks++) {
		assert_true(walks < 8);
		next_generation();
	}
	stop_tenant(&one);
	stop_reclaimer();
}

static void looking_around_rescues_neighbours_and_steers_the_next_walk(void)
{
	uint64_t walked;

	start_reclaimer();
	start_mixed_tenant(&one, 16, span(0), 0, count_questions);
	use(&one, 0, 16);
	for (unsigned int round = 0; round < 3; round++)
		next_generation();
	walked = stats_of(&one).tables_walked;
	assert_int_equal(stats_of(&one).tables_skipped, 1);

	use(&one, 0, 5);
	use(&one, 6, 9);
	one.questions = 0;
	assert_int_equal(evict(span(0)), span(0));
	assert_int_equal(count_evicted(&one, 5, 1), 1);
	assert_int_equal(one.questions, 1);
	assert_int_equal(stats_of(&one).rescues, 14);
	assert_int_equal(age_of(&one, 14), 0);
	next_generation();
	assert_int_equal(stats_of(&one).tables_walked, walked + 1);
	stop_tenant(&one);
	stop_reclaimer();
}

static void only_a_prompt_refault_protects_a_page(void)
{
	start_reclaimer();
	start_tenant(&one, 3);
	use(&one, 0, 1);
	assert_int_equal(evict(span(0)), span(0));
	for (unsigned int round = 0; round < 4; round++)
		next_generation();
	use(&one, 1, 1);
	assert_int_equal(evict(span(0)), span(0));

	use(&one, 1, 1);
	next_generation();
	next_generation();
	use(&one, 0, 1);
	use(&one, 2, 1);
	next_generation();
	next_generation();
	assert_int_equal(stats_of(&one).refaults, 2);
	assert_int_equal(stats_of(&one).protected_bytes, span(0));
	assert_int_equal(evict(2 * span(0)), 2 * span(0));
	assert_int_equal(age_of(&one, 1), 3);
	stop_tenant(&one);
	stop_reclaimer();
}

static void each_vm_keeps_its_minimum(void)
{
	start_reclaimer();
	start_tenant(&one, 40);
	start_mixed_tenant(&other, 4, span(1), span(1), NULL);
	slat_reclaim_set_minimum(one.vm, 24 * span(0) + 1);
	slat_reclaim_set_minimum(other.vm, span(1) + span(0));
	use(&one, 0, 40);
	next_generation();
	use(&other, 0, 4);
	assert_int_equal(evict(UINT64_MAX), 15 * span(0) + 2 * span(1));
	assert_int_equal(stats_of(&one).resident_bytes, 25 * span(0));
	assert_int_equal(stats_of(&other).resident_bytes, 2 * span(1));
	slat_reclaim_set_minimum(one.vm, 0);
	assert_int_equal(evict(UINT64_MAX), 25 * span(0));
	stop_tenant(&other);
	stop_tenant(&one);
	stop_reclaimer();
}

static void something_goes_even_if_everything_is_in_use(void)
{
	start_reclaimer();
	start_mixed_tenant(&one, 8, span(0), 0, use_everything_first);
	use(&one, 0, 8);
	assert_int_equal(evict(2 * span(0)), 2 * span(0));
	assert_in_range(stats_of(&one).generations, 1, 2);
	stop_tenant(&one);
	stop_reclaimer();
}

const struct host_test reclaim_policy[] = {
	ON_EACH_FORMAT(pages_used_once_go_before_the_guests_and_the_hosts),
	ON_EACH_FORMAT(the_oldest_go_first_whichever_vm_has_them),
	ON_EACH_FORMAT(a_page_that_stays_in_the_tlb_stays_young),
	ON_EACH_FORMAT(a_page_is_as_young_as_any_alias),
	ON_EACH_FORMAT(huge_pages_and_huge_leaves_have_one_age),
	ON_EACH_FORMAT(a_walk_asks_once_for_many_tables_and_skips_idle_ones),
	ON_EACH_FORMAT(looking_around_rescues_neighbours_and_steers_the_next_walk),
	ON_EACH_FORMAT(only_a_prompt_refault_protects_a_page),
	ON_EACH_FORMAT(each_vm_keeps_its_minimum),
	ON_EACH_FORMAT(something_goes_even_if_everything_is_in_use),
	END_OF_TESTS,
};
