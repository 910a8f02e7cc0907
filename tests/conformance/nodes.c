/* SPDX-License-Identifier: MIT */
/* Which node a tree's tables go to, and a cache's shelves for them. */
#include "suite.h"

#define CALLERS 2
#define FAR 700
#define MANY_NODES (SLAT_CACHE_NODES + 5)

static int everywhere;

static int same_node(uint64_t hpa)
{
	(void)hpa;
	return everywhere;
}

/* Sparse, and as large as they come. */
static int node_by_block(uint64_t hpa)
{
	return SLAT_MAX_NODE - 1000 * (int)((hpa - backing(BASE)) / HUGE % MANY_NODES);
}

static void use_nodes(int (*of_page)(uint64_t hpa), unsigned int tree_flags)
{
	machine_restart((struct machine_options){ .tells_nodes = true, .tree_flags = tree_flags });
	nodes.of_page = of_page;
	nodes.callers = CALLERS;
}

static int64_t remote_tables(void)
{
	return slat_tree_count(machine.tree).remote_tables;
}

static void expect_path_on(uint64_t gpa, int node)
{
	for (unsigned int level = 0; level < arch->levels - 1; level++)
		assert_int_equal(node_of_table(gpa, level), node);
}

static void nodes_get_every_table_that_a_fault_or_a_mapping_makes(void)
{
	static const int ids[] = { 0, 1, FAR, SLAT_MAX_NODE };

	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		use_nodes(same_node, 0);
		everywhere = ids[i];
		touch(BASE, SLAT_READ);
		map(0, PAGE, SLAT_READ);
		expect_path_on(BASE, ids[i]);
		expect_path_on(0, ids[i]);
		assert_int_equal(remote_tables(), 0);
	}
}

static void nodes_get_the_table_of_every_kind_of_split(void)
{
	struct slat_fault logged = fault_for(BASE + 2 * HUGE + PAGE, SLAT_WRITE, 0);

	use_nodes(node_by_block, SLAT_TREE_NX_HUGE_PAGES);
	map(BASE, GIANT, SLAT_RWX);
	write_protect(BASE, GIANT);
	machine.policy.max_level = 2;
	logged.flags = SLAT_FAULT_LOGGED;

	split(BASE + HUGE, HUGE, 0);
	assert_ok(handle_fault(logged));
	touch(BASE + 3 * HUGE, SLAT_EXECUTE);
	unmap(BASE + 4 * HUGE + PAGE, PAGE);
	set_permissions(BASE + 5 * HUGE + PAGE, PAGE, SLAT_READ);
	map(BASE + 6 * HUGE + PAGE, PAGE, SLAT_READ);

	if (has_giant_leaves())
		assert_int_equal(node_of_table(BASE, 1), node_by_block(backing(BASE + HUGE)));
	for (uint64_t gpa = BASE + HUGE; gpa <= BASE + 6 * HUGE; gpa += HUGE)
		assert_int_equal(node_of_table(gpa, 0), node_by_block(backing(gpa)));
	assert_int_equal(remote_tables(), 0);
}

static void nodes_beyond_a_caches_shelves_take_turns(void)
{
	const uint64_t bytes = HUGE * MANY_NODES * 2;

	use_nodes(node_by_block, 0);
	map(BASE, bytes - PAGE, SLAT_RWX);
	split(BASE, bytes, 0);
	for (uint64_t gpa = BASE; gpa < BASE + bytes; gpa += HUGE)
		assert_int_equal(node_of_table(gpa, 0), node_by_block(backing(gpa)));
	assert_int_equal(remote_tables(), 0);
	slat_cache_trim(me->cache, 1);
	assert_int_equal(slat_cache_count(me->cache), SLAT_CACHE_NODES);
}

static void nodes_that_are_no_numbers_mean_the_callers(void)
{
	static const int none[] = { SLAT_NO_NODE, -2, SLAT_MAX_NODE + 1, 65536 + FAR, -INT32_MAX };

	for (size_t i = 0; i < COUNT_OF(none); i++) {
		use_nodes(same_node, 0);
		everywhere = none[i];
		touch(BASE, SLAT_READ);
		expect_path_on(BASE, CALLERS);
		assert_int_equal(remote_tables(), 0);
	}
}

static void nodes_that_are_full_fall_back_and_their_tables_count_as_remote(void)
{
	for (unsigned int way = 0; way < 4; way++) {
		use_nodes(same_node, 0);
		everywhere = nodes.full = way & 1 ? FAR : CALLERS;
		nodes.host_falls_back = way & 2;
		assert_int_equal(touch(BASE, SLAT_READ), 1);
		expect_path_on(BASE, way & 1 ? CALLERS : CALLERS + 1);
		assert_int_equal(remote_tables(), arch->levels - 1);

		nodes.full = SLAT_NO_NODE;
		slat_cache_trim(me->cache, 0);
		touch(BASE + HUGE, SLAT_READ);
		assert_int_equal(node_of_table(BASE + HUGE, 0), everywhere);
		assert_int_equal(remote_tables(), arch->levels - 1);

		merge(BASE, HUGE, SLAT_MERGE_FILL);
		assert_int_equal(remote_tables(), arch->levels - 2);
		unmap(0, GUEST_BYTES);
		assert_int_equal(remote_tables(), 0);
	}
}

static void nodes_are_stocked_only_once_they_are_asked_for(void)
{
	const struct slat_fault fault = fault_for(BASE, SLAT_READ, 0);

	use_nodes(same_node, 0);
	everywhere = FAR;
	fill_cache(6);
	assert_result(SHARED(slat_fault(me->worker, &fault)), SLAT_NO_TABLES);
	fill_cache(6);
	assert_int_equal(slat_cache_count(me->cache), 6);
	assert_ok(SHARED(slat_fault(me->worker, &fault)));
	for (unsigned int again = 0; again < 2; again++) {
		fill_cache(6);
		assert_int_equal(slat_cache_shrink(me->cache), 6);
	}
	assert_int_equal(slat_cache_shrink(me->cache), 0);
	expect_exact_counts();
}

static void fill_a_far_node(void)
{
	nodes.of_page = same_node;
	nodes.callers = CALLERS;
	everywhere = nodes.full = FAR;
}

static void fault_on_the_first_page(void)
{
	touch(BASE, SLAT_READ);
}

static void each_table_counts_once(void)
{
	assert_int_equal(remote_tables(), arch->levels - 1);
}

static void nodes_count_no_table_that_lost_its_race(void)
{
	use_nodes(same_node, 0);
	explore((struct race){ fill_a_far_node, fault_on_the_first_page, fault_on_the_first_page,
			       each_table_counts_once });
}

const struct test node_tests[] = {
	TEST(nodes_get_every_table_that_a_fault_or_a_mapping_makes),
	TEST(nodes_get_the_table_of_every_kind_of_split),
	TEST(nodes_beyond_a_caches_shelves_take_turns),
	TEST(nodes_that_are_no_numbers_mean_the_callers),
	TEST(nodes_that_are_full_fall_back_and_their_tables_count_as_remote),
	TEST(nodes_are_stocked_only_once_they_are_asked_for),
	TEST(nodes_count_no_table_that_lost_its_race),
	END_OF_TESTS,
};
