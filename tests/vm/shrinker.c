/* SPDX-License-Identifier: MIT */
/* Shrinkers. The model follows only its own VM's tables, so the others here have vCPUs apart. */
#include "calls.h"

#define IDLE_VMS 100U
#define MAX_AGENTS 2U

static struct slat_shrinker *shrinker;

static struct other {
	struct slat_vm *vm;
	struct slat_agent *agents[MAX_AGENTS];
	struct cpu cpu;
} others[IDLE_VMS];

static uint64_t cached_by(const struct other *other)
{
	struct slat_vm_stats stats = { .size = sizeof(stats) };

	assert_ok(slat_vm_stats(other->vm, &stats));
	return stats.cached_tables;
}

/* Each agent faults once, and so keeps some tables. */
static void fault_in_other(struct other *other, uint64_t block)
{
	for (uint64_t i = 0; i < MAX_AGENTS && other->agents[i]; i++)
		assert_ok(slat_vm_fault(other->agents[i], SLAT_GPA((block + i) * HUGE), SLAT_READ));
}

static void create_others_on(const struct slat_host *host, size_t count, size_t agents)
{
	const struct slat_tree_config config = { sizeof(config), arch_format(), host, 0, 0 };
	const struct slat_agent_config agent = { sizeof(agent), me };
	const struct slat_slot_config ram = slot_config(0, 8 * HUGE, HOST, 0);
	struct slat_slot *slot;

	assert_ok(slat_shrinker_create(&machine.host, &shrinker));
	for (struct other *other = others; other < others + count; other++) {
		*other = (struct other){ .cpu.table_offset = machine.host.table_offset };
		assert_ok(slat_vm_create(&config, &other->vm));
		slat_vm_set_shrinker(other->vm, shrinker);
		other->cpu.root = slat_tree_root(slat_vm_tree(other->vm)).value;
		for (size_t i = 0; i < agents; i++)
			assert_ok(slat_agent_create(other->vm, &agent, &other->agents[i]));
		assert_ok(slat_slot_add(other->agents[0], &ram, &slot));
		fault_in_other(other, 0);
	}
}

static void create_others(size_t count, size_t agents)
{
	create_others_on(&machine.host, count, agents);
}

static void destroy_other(struct other *other)
{
	for (size_t i = 0; i < MAX_AGENTS; i++)
		slat_agent_destroy(other->agents[i]);
	assert_ok(slat_vm_destroy(other->vm, me));
	cpu_reset(&other->cpu);
	*other = (struct other){ .vm = NULL };
}

static void destroy_others(size_t count)
{
	for (size_t i = 0; i < count; i++)
		destroy_other(&others[i]);
	assert_ok(slat_shrinker_destroy(shrinker));
}

/* It says what it freed, and it enters no mode, reads no entry, flushes and allocates nothing. */
static size_t scan(size_t tables)
{
	const struct machine_counters before = machine.count;
	const size_t freed_before = memory.freed_tables, allocations = memory.allocations;
	const size_t freed = slat_shrinker_scan(shrinker, tables);

	assert_int_equal(freed, memory.freed_tables - freed_before);
	assert_int_equal(memory.allocations, allocations);
	assert_memory_equal(&machine.count, &before, sizeof(before));
	return freed;
}

static void shrinker_frees_every_idle_table_of_a_hundred_vms_and_no_guest_notices(void)
{
	const size_t idle = IDLE_VMS * (size_t)(SLAT_AGENT_TABLES + 1 - arch->levels);
	uint64_t hpa;

	create_others(IDLE_VMS, 1);
	assert_int_equal(slat_shrinker_count(shrinker), idle);
	assert_int_equal(scan(SIZE_MAX), idle);
	assert_int_equal(memory.live_tables, 1 + IDLE_VMS * arch->levels);
	assert_int_equal(slat_shrinker_count(shrinker) + scan(SIZE_MAX), 0);

	for (struct other *other = others; other < others + IDLE_VMS; other++) {
		assert_true(cpu_access(&other->cpu, 0, SLAT_READ, &hpa));
		fault_in_other(other, 1);
		assert_true(cpu_access(&other->cpu, HUGE, SLAT_READ, &hpa));
	}
	destroy_others(IDLE_VMS);
}

/* Which of the first @count have no idle tables, as a mask. */
static uint64_t emptied(size_t count)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < count; i++)
		mask |= cached_by(&others[i]) ? 0 : BIT(i);
	return mask;
}

static void shrinker_empties_whole_vms_and_takes_them_in_turn(void)
{
	uint64_t visited = 0;
	size_t each;

	create_others(3, MAX_AGENTS);
	each = cached_by(&others[0]);
	assert_true(each > SLAT_AGENT_TABLES);
	assert_int_equal(scan(0), 0);
	for (uint64_t turn = 1; turn <= 3; turn++) {
		uint64_t one;

		assert_int_equal(scan(1), each);
		one = emptied(3);
		assert_true(__builtin_popcountll(one) == 1 && !(one & visited));
		visited |= one;
		/* A VM that has tables again must still wait for the others. */
		fault_in_other(&others[__builtin_ctzll(one)], 2);
	}
	scan(cached_by(&others[0]) + 1);
	assert_int_equal(__builtin_popcountll(emptied(3)), 2);
	scan(SIZE_MAX);
	assert_int_equal(emptied(3), 7);
	destroy_others(3);
}

static void shrinker_goes_on_when_any_vm_is_destroyed_between_scans(void)
{
	for (size_t gone = 0; gone < 3; gone++) {
		size_t left;

		create_others(3, 1);
		scan(1);
		destroy_other(&others[gone]);
		left = slat_shrinker_count(shrinker);
		assert_true(left > 0);
		assert_int_equal(scan(SIZE_MAX), left);
		destroy_others(3);
	}
}

static void shrinker_has_a_vm_only_while_it_is_set(void)
{
	struct slat_shrinker *second;
	struct slat_host bad = machine.host;
	size_t idle;

	bad.alloc = NULL;
	assert_result(slat_shrinker_create(&bad, &second), SLAT_BAD_HOST);
	memory.fail_in = 1;
	assert_result(slat_shrinker_create(&machine.host, &second), SLAT_NO_MEMORY);
	assert_ok(slat_shrinker_destroy(NULL));

	create_others(1, 1);
	idle = cached_by(others);
	assert_ok(slat_shrinker_create(&machine.host, &second));
	slat_vm_set_shrinker(others->vm, second);
	slat_vm_set_shrinker(others->vm, second);
	assert_int_equal(scan(SIZE_MAX), 0);
	assert_int_equal(slat_shrinker_count(second), idle);
	assert_result(slat_shrinker_destroy(second), SLAT_IN_USE);
	slat_vm_set_shrinker(others->vm, NULL);
	assert_int_equal(slat_shrinker_scan(second, SIZE_MAX), 0);
	assert_ok(slat_shrinker_destroy(second));
	assert_int_equal(cached_by(others), idle);
	destroy_others(1);
}

static bool scan_is_freeing;

static void free_table_slowly(void *context, struct slat_table *table, size_t bytes)
{
	scan_is_freeing = me != MAIN_THREAD;
	thread_step();
	machine.host.free_table(context, table, bytes);
	scan_is_freeing = false;
}

static void scan_everything(void)
{
	assert_true(slat_shrinker_scan(shrinker, SIZE_MAX) > 1);
}

/* The scan is inside the second, and then finds none left. */
static void leave_the_shrinker(void)
{
	slat_vm_set_shrinker(others[0].vm, NULL);
	slat_vm_set_shrinker(others[1].vm, NULL);
	assert_false(scan_is_freeing);
}

/* The scan calls the VM's host, which may be gone as soon as the VM has left. */
static void vm_leaves_its_shrinker_only_after_a_scan_has_freed_its_tables(void)
{
	struct slat_host host = machine.host;

	host.free_table = free_table_slowly;
	create_others_on(&host, 2, MAX_AGENTS);
	thread_start(&threads[1], scan_everything);
	thread_start(&threads[2], leave_the_shrinker);
	while (thread_run(&threads[1], 1))
		thread_run(&threads[2], UNTIL_DONE);
	threads_finish();
	assert_true(cached_by(&others[0]) && !cached_by(&others[1]));
	destroy_others(2);
}

static void attach_a_shrinker(void)
{
	assert_ok(slat_shrinker_create(&machine.host, &shrinker));
	slat_vm_set_shrinker(machine.vm, shrinker);
}

static void detach_the_shrinker(void)
{
	slat_vm_set_shrinker(machine.vm, NULL);
	assert_ok(slat_shrinker_destroy(shrinker));
}

static size_t shrunk;

static void shrink_everything(void)
{
	const size_t counted = slat_shrinker_count(shrinker);

	assert_int_equal(scan(SIZE_MAX), counted);
	shrunk += counted;
}

static void add_ram_and_a_shrinker(void)
{
	add_ram(2 * HUGE, 0);
	attach_a_shrinker();
}

/* The second finds the cache filled. */
static void fault_in_two_blocks(void)
{
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
	assert_int_equal(use(BASE + HUGE, SLAT_WRITE), 1);
}

/* It runs on the main thread, where waiting fails the test. */
static void shrinker_neither_blocks_on_a_paused_fault_nor_fails_it(void)
{
	bool paused = true;

	shrunk = 0;
	for (size_t step = 1; paused; step++) {
		machine_restart(machine.options);
		add_ram_and_a_shrinker();
		machine_equip(&threads[1]);
		thread_start(&threads[1], fault_in_two_blocks);
		paused = thread_advance(&threads[1], step);
		shrink_everything();
		threads_finish();
		detach_the_shrinker();
	}
	assert_true(shrunk > 0);
}

static void shrinker_that_never_stops_starves_neither_a_fault_nor_an_eager_split(void)
{
	const uint64_t blocks = SLAT_AGENT_TABLES + 2;

	shrunk = 0;
	add_ram(blocks * HUGE, 1);
	attach_a_shrinker();
	machine.at_each_step = shrink_everything;
	memory.before_table = shrink_everything;
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
	prefault(BASE, blocks * HUGE, SLAT_WRITE);
	start_log(RAM, SLAT_LOG_SPLIT_EAGERLY);
	expect_mapped(BASE, blocks * HUGE, 0, SLAT_RX);
	assert_true(shrunk > 0);
	machine.at_each_step = memory.before_table = NULL;
	detach_the_shrinker();
}

static void shrinker_may_take_the_tables_of_an_agent_whose_fault_ran_out_of_memory(void)
{
	add_ram_and_a_shrinker();
	memory.table_limit = 2;
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_NO_MEMORY);
	memory.table_limit = 0;
	use(BASE, SLAT_READ);
	assert_true(scan(SIZE_MAX) > 0);
	assert_int_equal(spare_tables(), 0);
	detach_the_shrinker();
}

/* Otherwise a fault needs one table at most. */
static bool has_three_levels(void)
{
	return arch->levels >= 3;
}

const struct test vm_shrinker_tests[] = {
	TEST(shrinker_frees_every_idle_table_of_a_hundred_vms_and_no_guest_notices),
	TEST(shrinker_empties_whole_vms_and_takes_them_in_turn),
	TEST(shrinker_goes_on_when_any_vm_is_destroyed_between_scans),
	TEST(shrinker_has_a_vm_only_while_it_is_set),
	TEST(vm_leaves_its_shrinker_only_after_a_scan_has_freed_its_tables),
	TEST(shrinker_neither_blocks_on_a_paused_fault_nor_fails_it),
	TEST_IF(shrinker_that_never_stops_starves_neither_a_fault_nor_an_eager_split,
		has_three_levels),
	TEST_IF(shrinker_may_take_the_tables_of_an_agent_whose_fault_ran_out_of_memory,
		has_three_levels),
	END_OF_TESTS,
};
