/* SPDX-License-Identifier: MIT */
/* Which node a VM's tables go to, and what its agents keep for each. */
#include "parts.h"

#define CALLERS 2
#define MANY_NODES (SLAT_CACHE_NODES + 3)

static unsigned int node_count;
static int first_node;

/* Blocks take turns on sparse nodes. */
static int node_by_block(uint64_t hpa)
{
	return first_node + 100 * (int)(hpa % HOST_BYTES / HUGE % node_count);
}

static void use_nodes(unsigned int count)
{
	node_count = count;
	first_node = 0;
	nodes.of_page = node_by_block;
	nodes.callers = CALLERS;
}

static void expect_local_tables(uint64_t gpa, uint64_t blocks)
{
	for (; blocks; blocks--, gpa += HUGE)
		assert_int_equal(node_of_table(gpa, 0), node_by_block(leaf_at(gpa).hpa));
	assert_int_equal(vm_stats().counts.remote_tables, 0);
}

static void read_each_block(uint64_t blocks)
{
	for (uint64_t block = 0; block < blocks; block++)
		assert_int_equal(use(BASE + block * HUGE, SLAT_READ), 1);
}

static void nodes_cost_the_guest_no_extra_fault_however_many_there_are(void)
{
	const uint64_t blocks = MANY_NODES * UINT64_C(2);

	use_nodes(MANY_NODES);
	add_ram(blocks * HUGE, 0);
	read_each_block(blocks);
	expect_local_tables(BASE, blocks);
	assert_int_equal(vm_stats().faults, blocks);
	assert_int_equal(vm_stats().retries, 0);
	assert_in_range(vm_stats().cached_tables, 1, SLAT_CACHE_NODES * SLAT_AGENT_TABLES);
}

static void nodes_get_the_tables_of_prefaults_fetches_and_logged_writes(void)
{
	use_nx_rule();
	use_nodes(3);
	add_ram(6 * HUGE, 1);
	replace_pages(HOST, 2 * HUGE, 0);
	prefault(BASE, 6 * HUGE, SLAT_WRITE);
	for (uint64_t block = 2; block < 4; block++)
		assert_int_equal(use(BASE + block * HUGE, SLAT_EXECUTE), 1);
	start_log(RAM, 0);
	for (uint64_t block = 4; block < 6; block++)
		assert_int_equal(use(BASE + block * HUGE, SLAT_WRITE), 1);
	expect_local_tables(BASE, 6);
}

static void nodes_get_the_tables_of_an_eager_split_whichever_callback_tells(void)
{
	for (unsigned int tells = 0; tells < 2; tells++) {
		machine_restart((struct machine_options){ .vm = true, .tells_nodes = tells });
		use_nodes(MANY_NODES);
		add_ram(MANY_NODES * HUGE, 1);
		prefault(BASE, MANY_NODES * HUGE, SLAT_WRITE);
		assert_int_equal(nodes.asked, 0);
		machine.count.look_ups = 0;
		start_log(RAM, SLAT_LOG_SPLIT_EAGERLY);
		expect_local_tables(BASE, MANY_NODES);
		assert_int_equal(tells ? machine.count.look_ups : nodes.asked, 0);
		assert_int_equal(spare_tables(), 0);
	}
}

static void nodes_that_an_eager_split_went_through_are_not_stocked_again(void)
{
	use_nodes(4);
	add_ram(4 * HUGE, 1);
	add_slot(BASE + GIANT, PAGE, HOST, 0);
	prefault(BASE, 4 * HUGE, SLAT_WRITE);
	start_log(RAM, SLAT_LOG_SPLIT_EAGERLY);
	use(BASE + GIANT, SLAT_READ);
	assert_in_range(spare_tables(), 1, SLAT_AGENT_TABLES);
}

static void nodes_that_find_page_does_not_tell_come_from_node_of_or_are_the_callers(void)
{
	for (unsigned int tells = 0; tells < 2; tells++) {
		machine_restart((struct machine_options){ .vm = true, .tells_nodes = tells });
		use_nodes(2);
		vm_host.hides_nodes = true;
		add_ram(2 * HUGE, 0);
		read_each_block(2);
		assert_int_equal(node_of_table(BASE + HUGE, 0), tells ? 100 : CALLERS);
		assert_int_equal(vm_stats().counts.remote_tables, 0);
	}
}

static void nodes_follow_memory_that_the_host_moves(void)
{
	use_nodes(1);
	add_ram(2 * HUGE, 0);
	read_each_block(2);
	first_node = 9;
	replace_pages(HOST, HUGE, 0);
	read_each_block(1);
	assert_int_equal(node_of_table(BASE, 0), 9);
	assert_int_equal(node_of_table(BASE + HUGE, 0), 0);
}

static void nodes_that_are_full_do_not_stop_the_guest(void)
{
	for (unsigned int falls_back = 0; falls_back < 2; falls_back++) {
		machine_restart(machine.options);
		use_nodes(2);
		nodes.full = 100;
		nodes.host_falls_back = falls_back;
		add_ram(8 * HUGE, 0);
		read_each_block(8);
		assert_int_equal(node_of_table(BASE + HUGE, 0), CALLERS);
		assert_int_equal(vm_stats().counts.remote_tables, 4);
		delete_slot(RAM);
		assert_int_equal(vm_stats().counts.remote_tables, 0);
	}
}

static void nodes_lend_each_other_idle_tables_when_no_memory_is_left(void)
{
	use_nodes(2);
	add_ram(2 * HUGE, 0);
	read_each_block(1);
	memory.table_limit = memory.live_tables;
	assert_int_equal(use(BASE + HUGE, SLAT_READ), 1);
	assert_int_equal(node_of_table(BASE + HUGE, 0), 0);
	assert_int_equal(vm_stats().counts.remote_tables, 1);
}

static void expect_few_idle_tables(void)
{
	assert_true(spare_tables() <= SLAT_AGENT_TABLES);
}

static void nodes_of_which_an_agent_uses_one_leave_it_eight_idle_tables_at_most(void)
{
	use_nodes(1);
	first_node = 5;
	add_ram(40 * HUGE, 0);
	assert_int_equal(spare_tables(), 0);
	machine.at_each_step = expect_few_idle_tables;
	read_each_block(40);
	assert_int_equal(vm_stats().cached_tables, spare_tables());
}

static uint64_t faulting;

static void replace_the_faulting_page(void)
{
	replace_pages(HOST + faulting - BASE, PAGE, 0);
}

static void invalidate_the_faulting_page(void)
{
	memory.before_table = NULL;
	run_as_another_agent(replace_the_faulting_page);
}

/* Each allocation is so slow that the page is replaced meanwhile. */
static void nodes_are_topped_up_before_the_invalidation_sequence_is_read(void)
{
	uint64_t retries = 0;

	use_nodes(1);
	add_ram(20 * HUGE, 0);
	for (faulting = BASE; faulting < BASE + 20 * HUGE; faulting += HUGE) {
		memory.before_table = invalidate_the_faulting_page;
		assert_int_equal(use(faulting, SLAT_READ), 1);
		/* Only the first fault has to learn the node before it can allocate. */
		if (faulting == BASE)
			retries = vm_stats().retries;
	}
	assert_int_equal(retries, 1);
	assert_int_equal(vm_stats().retries, 1);
	assert_true(vm_stats().invalidations >= 3);
}

static void fault_and_split_on_three_nodes(void)
{
	for (uint64_t block = 0; block < 3; block++) {
		const enum slat_result result = vm_fault(BASE + block * HUGE, SLAT_WRITE);

		assert_true(result == SLAT_OK || (result == SLAT_NO_MEMORY && memory.table_limit));
	}
	if (slat_log_start(me->agent, RAM->handle, SLAT_LOG_SPLIT_EAGERLY) == SLAT_OK)
		RAM->logging = true;
}

/* First each allocation alone, and then each with all that follow. A restart checks the rest. */
static void nodes_leak_nothing_whichever_allocation_fails(void)
{
	for (unsigned int for_good = 0; for_good < 2; for_good++) {
		bool failed = true;

		for (size_t nth = 1; failed; nth++) {
			machine_restart(machine.options);
			use_nodes(3);
			nodes.full = 100;
			add_ram(3 * HUGE, 1);
			replace_pages(HOST + HUGE, HUGE, 0);
			*(for_good ? &memory.table_limit : &memory.fail_in) = nth;
			fault_and_split_on_three_nodes();
			failed = for_good ? memory.most_live_tables == nth : !memory.fail_in;
			assert_true(failed || nth > SLAT_AGENT_TABLES);
			memory.fail_in = memory.table_limit = 0;
			use(BASE + 2 * HUGE, SLAT_WRITE);
		}
	}
}

static void nodes_that_the_host_cannot_tell_yet_do_not_stop_an_eager_split(void)
{
	struct area *area;

	use_nodes(2);
	area = back(HOST, 2 * HUGE, 1);
	add_slot(BASE, 2 * HUGE, HOST, 0);
	prefault(BASE, 2 * HUGE, SLAT_READ);
	area->result = SLAT_NOT_YET;
	start_log(RAM, SLAT_LOG_SPLIT_EAGERLY);
	area->result = SLAT_OK;
	assert_int_equal(node_of_table(BASE + HUGE, 0), CALLERS);
	assert_int_equal(vm_stats().counts.remote_tables, 0);
}

const struct test vm_node_tests[] = {
	TEST(nodes_cost_the_guest_no_extra_fault_however_many_there_are),
	TEST(nodes_get_the_tables_of_prefaults_fetches_and_logged_writes),
	TEST(nodes_get_the_tables_of_an_eager_split_whichever_callback_tells),
	TEST(nodes_that_an_eager_split_went_through_are_not_stocked_again),
	TEST(nodes_that_find_page_does_not_tell_come_from_node_of_or_are_the_callers),
	TEST(nodes_follow_memory_that_the_host_moves),
	TEST(nodes_that_are_full_do_not_stop_the_guest),
	TEST(nodes_lend_each_other_idle_tables_when_no_memory_is_left),
	TEST(nodes_of_which_an_agent_uses_one_leave_it_eight_idle_tables_at_most),
	TEST(nodes_are_topped_up_before_the_invalidation_sequence_is_read),
	TEST(nodes_leak_nothing_whichever_allocation_fails),
	TEST(nodes_that_the_host_cannot_tell_yet_do_not_stop_an_eager_split),
	END_OF_TESTS,
};
