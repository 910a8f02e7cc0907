/* SPDX-License-Identifier: MIT */
/* Running out of memory, and the most that a VM can need. */
#include "calls.h"

/* Enough to outgrow the index twice. */
#define GROWN_SLOTS 17U

/* Fails each allocation of @call in turn. Until one gets through, nothing may change. */
#define assert_survives_each_failure(call)                                                         \
	for (size_t nth_ = 1;; nth_++) {                                                           \
		const struct memory before_ = memory;                                              \
		const size_t writes_ = machine.count.writes;                                       \
		enum slat_result result_;                                                          \
                                                                                                   \
		memory.fail_in = nth_;                                                             \
		result_ = (call);                                                                  \
		if (memory.fail_in) {                                                              \
			memory.fail_in = 0;                                                        \
			assert_ok(result_);                                                        \
			assert_true(nth_ > 1);                                                     \
			break;                                                                     \
		}                                                                                  \
		assert_result(result_, SLAT_NO_MEMORY);                                            \
		assert_int_equal(memory.live_handles, before_.live_handles);                       \
		assert_int_equal(memory.live_tables, before_.live_tables);                         \
		assert_int_equal(machine.count.writes, writes_);                                   \
	}

/* The model knows only its own VM's root as linked, and this one's stays empty. */
static void making_a_vm_or_an_agent_survives_each_failure(void)
{
	const struct slat_tree_config config = { sizeof(config), arch_format(), &machine.host, 0,
						 0 };
	const struct slat_agent_config agent_config = { sizeof(agent_config), me };
	struct slat_agent *agent;
	struct slat_vm *vm;

	assert_survives_each_failure(slat_vm_create(&config, &vm));
	assert_survives_each_failure(slat_agent_create(vm, &agent_config, &agent));
	slat_agent_destroy(agent);
	assert_ok(slat_vm_destroy(vm, me));
}

static void adding_a_slot_or_a_log_survives_each_failure_and_deleting_needs_no_memory(void)
{
	struct slat_slot *added[GROWN_SLOTS];

	add_ram(PAGE, 0);
	use(BASE, SLAT_WRITE);
	for (size_t i = 0; i < GROWN_SLOTS; i++) {
		const struct slat_slot_config config = slot_config(i * PAGE, PAGE, HOST, 0);

		assert_survives_each_failure(slat_slot_add(me->agent, &config, &added[i]));
		assert_ok(vm_fault(i * PAGE, SLAT_WRITE));
		assert_survives_each_failure(slat_log_start(me->agent, added[i], 0));
	}

	memory.allocations = 0;
	for (size_t i = 0; i < GROWN_SLOTS; i++)
		assert_ok(slat_slot_delete(me->agent, added[i]));
	assert_int_equal(memory.allocations, 0);
	assert_true(reaches(BASE, SLAT_WRITE));
}

static void fault_survives_each_failure_of_one_table(void)
{
	for (size_t nth = 1; nth <= SLAT_AGENT_TABLES; nth++) {
		machine_restart(machine.options);
		add_ram(PAGE, 0);
		memory.fail_in = nth;
		assert_int_equal(use(BASE, SLAT_WRITE), 1);
		assert_int_equal(memory.fail_in, 0);
	}
}

static void pool_that_is_too_small_gives_no_memory_and_a_valid_tree(void)
{
	add_ram(PAGE, 0);
	for (memory.table_limit = 1; memory.table_limit < arch->levels; memory.table_limit++) {
		assert_result(vm_fault(BASE, SLAT_READ), SLAT_NO_MEMORY);
		expect_counts(0, 0, 0);
		expect_checker_passes();
	}
	assert_int_equal(use(BASE, SLAT_READ), 1);
}

static void eager_split_that_runs_out_leaves_the_rest_to_faults(void)
{
	const uint64_t blocks = SLAT_AGENT_TABLES + 1;

	add_ram(blocks * HUGE, 1);
	memory.table_limit = arch->levels + 1;
	prefault(BASE, blocks * HUGE, SLAT_WRITE);
	start_log(RAM, SLAT_LOG_SPLIT_EAGERLY);
	expect_mapped(BASE, HUGE, 0, SLAT_RX);
	expect_mapped(BASE + 2 * HUGE, (blocks - 2) * HUGE, 1, SLAT_RX);
	assert_result(vm_fault(BASE + 2 * HUGE, SLAT_WRITE), SLAT_NO_MEMORY);
	expect_log(RAM, NO_PAGES);

	memory.table_limit = 0;
	use(BASE + 2 * HUGE, SLAT_WRITE);
	expect_log(RAM, PAGES(2 * HUGE / PAGE));
}

/* The host's grace periods end only when the VM waits for one, as lazy ones do. */
static void tables_that_await_a_grace_period_are_bounded(void)
{
	const uint64_t blocks = 48;

	add_ram(PAGE, 0);
	add_slot(0, blocks * HUGE, HOST + GIANT, 0);
	hold_grace_periods(true);
	for (unsigned int round = 0; round < 8; round++) {
		for (uint64_t gpa = 0; gpa < blocks * HUGE; gpa += HUGE)
			use(gpa, SLAT_WRITE);
		/* All at once, and then a few at a time. */
		replace_pages(HOST + GIANT, (round < 4 ? blocks : 16) * HUGE, 0);
	}
	assert_in_range(memory.most_live_tables, blocks,
			blocks + arch->levels + SLAT_AGENT_TABLES + 32);
	hold_grace_periods(false);
}

/* A fault that ran out of memory has linked tables, and mapped nothing. */
static void invalidation_that_removes_nothing_takes_no_flush(void)
{
	add_ram(GIANT, 0);
	memory.table_limit = arch->levels - 1;
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_NO_MEMORY);
	memory.table_limit = 0;
	machine.count.flushes = 0;
	replace_pages(HOST, GIANT, 0);
	assert_int_equal(machine.count.flushes, 0);
}

static void use_a_page_of_each_table(void)
{
	for (const struct slot *slot = slots; slot->bytes; slot++)
		for (uint64_t gpa = slot->gpa; gpa < slot->gpa + slot->bytes;
		     gpa = block_start(gpa, 1) + HUGE)
			use(gpa, SLAT_READ);
}

static void worst_case_is_reached_and_is_enough(void)
{
	const struct slat_range ranges[] = {
		SLAT_RANGE(0, PAGE),
		SLAT_RANGE(2 * PAGE, HUGE),
		SLAT_RANGE(ROOT_BOUNDARY - PAGE, 2 * PAGE),
		SLAT_RANGE(BASE - HUGE, 10 * HUGE),
	};
	const struct slat_range reversed[] = { ranges[1], ranges[3], ranges[0], ranges[2] };
	uint64_t in_tree, with_agents, loose;

	assert_ok(slat_vm_worst_case_tables(arch_format(), ranges, 4, 0, &in_tree));
	assert_ok(slat_vm_worst_case_tables(arch_format(), ranges, 4, 2, &with_agents));
	assert_ok(slat_vm_worst_case_tables(arch_format(), reversed, 4, 0, &loose));
	assert_true(loose >= in_tree);
	memory.table_limit = 1 + with_agents;
	/* Freed tables come back only when the VM waits for them. */
	hold_grace_periods(true);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		add_slot(ranges[i].start.value, ranges[i].bytes, HOST + i * GIANT, 0);

	machine_equip(&threads[1]);
	for (unsigned int round = 0; round < 4; round++) {
		thread_start(&threads[1], use_a_page_of_each_table);
		if (round % 2)
			use_a_page_of_each_table();
		threads_finish();
		assert_int_equal(vm_stats().counts.tables, 1 + in_tree);
		replace_pages(HOST, HOST_BYTES, 0);
	}
	assert_int_equal(memory.most_live_tables, memory.table_limit);
}

const struct test vm_memory_tests[] = {
	TEST(making_a_vm_or_an_agent_survives_each_failure),
	TEST(adding_a_slot_or_a_log_survives_each_failure_and_deleting_needs_no_memory),
	TEST(fault_survives_each_failure_of_one_table),
	TEST(pool_that_is_too_small_gives_no_memory_and_a_valid_tree),
	TEST(eager_split_that_runs_out_leaves_the_rest_to_faults),
	TEST(tables_that_await_a_grace_period_are_bounded),
	TEST(invalidation_that_removes_nothing_takes_no_flush),
	TEST(worst_case_is_reached_and_is_enough),
	END_OF_TESTS,
};
