/* SPDX-License-Identifier: MIT */
/* slat/pool.h */
#include "suite.h"

static void cache_fills_and_trims_to_the_count_asked(void)
{
	size_t before = memory.live_tables;

	assert_int_equal(slat_cache_count(me->cache), 0);
	fill_cache(5);
	fill_cache(3);
	assert_int_equal(slat_cache_count(me->cache), 5);
	assert_int_equal(memory.live_tables, before + 5);

	enter(MODE_EXCLUSIVE);
	slat_cache_trim(me->cache, 9);
	assert_int_equal(slat_cache_count(me->cache), 5);
	slat_cache_trim(me->cache, 2);
	leave();
	assert_int_equal(slat_cache_count(me->cache), 2);
	assert_int_equal(memory.live_tables, before + 2);
}

static void cache_keeps_what_it_got_when_memory_runs_out(void)
{
	for (size_t failing = 1; failing <= 4; failing++) {
		slat_cache_trim(me->cache, 0);
		memory.fail_in = failing;
		assert_result(slat_cache_fill(me->cache, 4), SLAT_NO_MEMORY);
		assert_int_equal(slat_cache_count(me->cache), failing - 1);
		expect_exact_counts();
	}
}

static void cache_has_its_own_copy_of_the_host(void)
{
	struct slat_host host = machine.host;
	size_t before = memory.live_tables;
	struct slat_cache *cache;

	memory.fail_in = 1;
	assert_result(slat_cache_create(&host, PAGE, &cache), SLAT_NO_MEMORY);
	assert_ok(slat_cache_create(&host, PAGE, &cache));
	host = (struct slat_host){ 0 };
	assert_ok(slat_cache_fill(cache, 2));
	slat_cache_destroy(cache);
	assert_int_equal(memory.live_tables, before);
}

const struct test cache_tests[] = {
	TEST(cache_fills_and_trims_to_the_count_asked),
	TEST(cache_keeps_what_it_got_when_memory_runs_out),
	TEST(cache_has_its_own_copy_of_the_host),
	END_OF_TESTS,
};
