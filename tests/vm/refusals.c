/* SPDX-License-Identifier: MIT */
/* A bad argument gets the result that names its cause, and changes nothing. */
#include "calls.h"

#define UNKNOWN_FLAG (1U << 30)

#define assert_refused(call, wanted)                                                               \
	do {                                                                                       \
		const size_t writes_ = machine.count.writes, handles_ = memory.live_handles;       \
		assert_result(call, wanted);                                                       \
		assert_int_equal(machine.count.writes, writes_);                                   \
		assert_int_equal(memory.live_handles, handles_);                                   \
	} while (0)

static void arrange_target(void)
{
	add_ram(70 * PAGE, 0);
	use(BASE, SLAT_WRITE);
}

static void vm_needs_a_whole_host_and_a_good_configuration(void)
{
	struct slat_tree_config config = { sizeof(config), arch_format(), NULL, 0, 0 };
	struct slat_host hosts[8];
	struct slat_vm *vm = NULL;

	assert_refused(slat_vm_create(&config, &vm), SLAT_BAD_HOST);
	for (size_t i = 0; i < COUNT_OF(hosts); i++)
		hosts[i] = machine.host;
	hosts[0].enter = NULL;
	hosts[1].leave = NULL;
	hosts[2].wait_for_grace_period = NULL;
	hosts[3].after_grace_period = NULL;
	hosts[4].find_page = NULL;
	hosts[5].flush = NULL;
	hosts[6].find_table = NULL;
	hosts[7].alloc = NULL;
	for (size_t i = 0; i < COUNT_OF(hosts); i++) {
		config.host = &hosts[i];
		assert_refused(slat_vm_create(&config, &vm), SLAT_BAD_HOST);
	}

	config.host = &machine.host;
	config.flags = UNKNOWN_FLAG;
	assert_refused(slat_vm_create(&config, &vm), SLAT_BAD_FLAGS);
	config.format = NULL;
	assert_refused(slat_vm_create(&config, &vm), SLAT_BAD_FORMAT);
	config.size = 0;
	assert_refused(slat_vm_create(&config, &vm), SLAT_BAD_STRUCT_SIZE);
	assert_null(vm);
}

static void vm_outlives_its_agents(void)
{
	struct slat_agent *agent;

	arrange_target();
	assert_refused(slat_agent_create(machine.vm, &(struct slat_agent_config){ 0 }, &agent),
		       SLAT_BAD_STRUCT_SIZE);
	assert_refused(slat_vm_destroy(machine.vm, me), SLAT_IN_USE);
	assert_refused(slat_vm_destroy(NULL, me), SLAT_OK);
	slat_agent_destroy(NULL);
	assert_true(reaches(BASE, SLAT_WRITE));
}

static enum slat_result try_add(uint64_t gpa, uint64_t bytes, uint64_t hva, unsigned int flags)
{
	const struct slat_slot_config config = slot_config(gpa, bytes, hva, flags);
	struct slat_slot *slot;

	return slat_slot_add(me->agent, &config, &slot);
}

static void bad_slots_are_refused(void)
{
	struct slat_slot *slot;

	arrange_target();
	assert_refused(try_add(0, 0, HOST, 0), SLAT_EMPTY_RANGE);
	assert_refused(try_add(PAGE / 2, PAGE, HOST, 0), SLAT_MISALIGNED);
	assert_refused(try_add(0, PAGE / 2, HOST, 0), SLAT_MISALIGNED);
	assert_refused(try_add(0, PAGE, HOST + PAGE / 2, 0), SLAT_MISALIGNED);
	assert_refused(try_add(0 - PAGE, 2 * PAGE, HOST, 0), SLAT_RANGE_WRAPS);
	assert_refused(try_add(0, PAGE, 0 - PAGE, 0), SLAT_RANGE_WRAPS);
	assert_refused(try_add(GUEST_BYTES - PAGE, 2 * PAGE, HOST, 0), SLAT_GPA_TOO_LARGE);
	assert_refused(try_add(0, PAGE, HOST, UNKNOWN_FLAG), SLAT_BAD_FLAGS);
	assert_refused(slat_slot_add(me->agent, &(struct slat_slot_config){ 0 }, &slot),
		       SLAT_BAD_STRUCT_SIZE);

	assert_refused(try_add(BASE - PAGE, 2 * PAGE, HOST, 0), SLAT_SLOTS_OVERLAP);
	assert_refused(try_add(BASE + 69 * PAGE, 2 * PAGE, HOST, 0), SLAT_SLOTS_OVERLAP);
	assert_refused(try_add(BASE + PAGE, PAGE, HOST, 0), SLAT_SLOTS_OVERLAP);
	assert_refused(try_add(0, GUEST_BYTES, HOST, 0), SLAT_SLOTS_OVERLAP);
}

static enum slat_result try_move(uint64_t gpa)
{
	return slat_slot_move(me->agent, RAM->handle, SLAT_GPA(gpa));
}

static void bad_changes_to_a_slot_are_refused(void)
{
	arrange_target();
	add_slot(BASE + 70 * PAGE, PAGE, HOST, 0);
	assert_refused(try_move(PAGE / 2), SLAT_MISALIGNED);
	assert_refused(try_move(0 - PAGE), SLAT_RANGE_WRAPS);
	assert_refused(try_move(GUEST_BYTES - PAGE), SLAT_GPA_TOO_LARGE);
	assert_refused(try_move(BASE + PAGE), SLAT_SLOTS_OVERLAP);
	assert_refused(try_move(BASE), SLAT_OK);
	assert_refused(slat_slot_set_flags(me->agent, RAM->handle, UNKNOWN_FLAG), SLAT_BAD_FLAGS);
	/* No refusal kept the slot, or the right to change slots. */
	move_slot(RAM, 0);
}

static void start_ram_log(void)
{
	start_log(RAM, 0);
}

static void slot_takes_one_change_at_a_time(void)
{
	arrange_target();
	machine_equip(&threads[1]);
	thread_start(&threads[1], start_ram_log);
	assert_true(thread_run(&threads[1], 1));

	assert_refused(try_move(0), SLAT_SLOT_BUSY);
	assert_refused(slat_slot_set_flags(me->agent, RAM->handle, 0), SLAT_SLOT_BUSY);
	assert_refused(slat_slot_delete(me->agent, RAM->handle), SLAT_SLOT_BUSY);
	assert_refused(slat_log_start(me->agent, RAM->handle, 0), SLAT_SLOT_BUSY);
	assert_refused(slat_log_stop(me->agent, RAM->handle), SLAT_SLOT_BUSY);
	threads_finish();
	stop_log(RAM);
}

static enum slat_result try_prefault(uint64_t gpa, uint64_t bytes, unsigned int access)
{
	struct slat_range range = SLAT_RANGE(gpa, bytes);
	enum slat_result result = slat_vm_prefault(me->agent, &range, access);

	assert_true(range.start.value == gpa && range.bytes == bytes);
	return result;
}

static void bad_faults_are_refused(void)
{
	arrange_target();
	assert_refused(vm_fault(BASE + PAGE, 0), SLAT_BAD_ACCESS);
	assert_refused(vm_fault(BASE + PAGE, SLAT_RWX + 1), SLAT_BAD_ACCESS);
	assert_refused(try_prefault(BASE, 2 * PAGE, 0), SLAT_BAD_ACCESS);
	assert_refused(try_prefault(BASE, 0, SLAT_READ), SLAT_EMPTY_RANGE);
	assert_refused(try_prefault(BASE + 1, PAGE, SLAT_READ), SLAT_MISALIGNED);
	assert_refused(try_prefault(0 - PAGE, 2 * PAGE, SLAT_READ), SLAT_RANGE_WRAPS);
	assert_refused(try_prefault(GUEST_BYTES, PAGE, SLAT_READ), SLAT_GPA_TOO_LARGE);
	assert_int_equal(vm_stats().faults, 1);
}

static void bad_invalidations_are_refused(void)
{
	struct slat_agent *agent = me->agent;

	arrange_target();
	for (unsigned int ends = 0; ends < 2; ends++) {
		enum slat_result (*call)(struct slat_agent *, struct slat_hva, uint64_t) =
			ends ? slat_vm_invalidate_end : slat_vm_invalidate_begin;

		assert_refused(call(agent, SLAT_HVA(HOST), 0), SLAT_EMPTY_RANGE);
		assert_refused(call(agent, SLAT_HVA(HOST + 1), PAGE), SLAT_MISALIGNED);
		assert_refused(call(agent, SLAT_HVA(HOST), PAGE + 1), SLAT_MISALIGNED);
		assert_refused(call(agent, SLAT_HVA(0 - PAGE), PAGE), SLAT_RANGE_WRAPS);
	}
	assert_refused(slat_vm_invalidate_end(agent, SLAT_HVA(HOST), PAGE), SLAT_NOT_INVALIDATING);
	begin_invalidation(HOST, 2 * PAGE);
	assert_refused(slat_vm_invalidate_end(agent, SLAT_HVA(HOST), PAGE), SLAT_NOT_INVALIDATING);
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_RETRY);
}

static void expect_words_refused(size_t first, size_t words, enum slat_result wanted)
{
	uint64_t bitmap[3] = { 1, 1, 1 };

	assert_refused(slat_log_fetch(me->agent, RAM->handle, first, words, bitmap), wanted);
	assert_refused(slat_log_clear(me->agent, RAM->handle, first, words, bitmap), wanted);
	assert_refused(slat_log_put_back(me->agent, RAM->handle, first, words, bitmap), wanted);
	assert_true(bitmap[0] == 1 && bitmap[1] == 1);
}

static void bad_uses_of_a_log_are_refused(void)
{
	const uint64_t past_the_end[] = { BIT(0) | BIT(1), BIT(70 - 64) };
	struct slat_agent *agent = me->agent;

	arrange_target();
	expect_words_refused(0, 2, SLAT_NOT_LOGGING);
	assert_refused(slat_log_stop(agent, RAM->handle), SLAT_NOT_LOGGING);
	assert_refused(slat_log_start(agent, RAM->handle, UNKNOWN_FLAG), SLAT_BAD_FLAGS);
	if (!arch->dirty_bit)
		assert_refused(slat_log_start(agent, RAM->handle, SLAT_LOG_DIRTY_BITS),
			       SLAT_NO_DIRTY_BIT);

	start_log(RAM, 0);
	use(BASE + PAGE, SLAT_WRITE);
	assert_refused(slat_log_start(agent, RAM->handle, 0), SLAT_ALREADY_LOGGING);
	expect_words_refused(0, 0, SLAT_EMPTY_RANGE);
	expect_words_refused(0, 3, SLAT_OUTSIDE_SLOT);
	expect_words_refused(2, 1, SLAT_OUTSIDE_SLOT);
	expect_words_refused(SIZE_MAX, 2, SLAT_OUTSIDE_SLOT);
	expect_words_refused(1, SIZE_MAX, SLAT_OUTSIDE_SLOT);
	assert_refused(slat_log_clear(agent, RAM->handle, 0, 2, past_the_end), SLAT_OUTSIDE_SLOT);
	assert_refused(slat_log_put_back(agent, RAM->handle, 0, 2, past_the_end),
		       SLAT_OUTSIDE_SLOT);
	assert_refused(slat_log_mark(agent, SLAT_GPA(BASE), 0), SLAT_EMPTY_RANGE);
	assert_refused(slat_log_mark(agent, SLAT_GPA(BASE), UINT64_MAX), SLAT_RANGE_WRAPS);
	expect_log(RAM, PAGES(1));
}

static void worst_case_of_bad_slots_is_refused(void)
{
	const struct slat_format *format = arch_format();
	const struct slat_range ranges[] = { SLAT_RANGE(0, PAGE), SLAT_RANGE(0, 0),
					     SLAT_RANGE(1, PAGE), SLAT_RANGE(GUEST_BYTES, PAGE) };
	uint64_t tables = 7;

	assert_result(slat_vm_worst_case_tables(NULL, ranges, 1, 1, &tables), SLAT_BAD_FORMAT);
	assert_result(slat_vm_worst_case_tables(format, ranges, 2, 1, &tables), SLAT_EMPTY_RANGE);
	assert_result(slat_vm_worst_case_tables(format, &ranges[2], 1, 1, &tables),
		      SLAT_MISALIGNED);
	assert_result(slat_vm_worst_case_tables(format, &ranges[3], 1, 1, &tables),
		      SLAT_GPA_TOO_LARGE);
	assert_result(slat_vm_worst_case_tables(format, ranges, SLAT_MAX_SLOTS + 1, 1, &tables),
		      SLAT_TOO_MANY_SLOTS);
	assert_result(slat_vm_worst_case_tables(format, ranges, 1, SIZE_MAX, &tables),
		      SLAT_RANGE_WRAPS);
	assert_result(slat_vm_worst_case_tables(format, &SLAT_RANGE(0, SLAT_AGENT_TABLES * HUGE), 1,
						SIZE_MAX / SLAT_AGENT_TABLES, &tables),
		      SLAT_RANGE_WRAPS);
	assert_int_equal(tables, 7);
}

static void logging_by_dirty_bits_needs_pml(void)
{
	machine_restart((struct machine_options){ .vm = true, .without_pml = true });
	arrange_target();
	assert_refused(slat_log_start(me->agent, RAM->handle, SLAT_LOG_DIRTY_BITS),
		       SLAT_NO_DIRTY_BIT);
}

const struct test vm_refusal_tests[] = {
	TEST(vm_needs_a_whole_host_and_a_good_configuration),
	TEST(vm_outlives_its_agents),
	TEST(bad_slots_are_refused),
	TEST(bad_changes_to_a_slot_are_refused),
	TEST(slot_takes_one_change_at_a_time),
	TEST(bad_faults_are_refused),
	TEST(bad_invalidations_are_refused),
	TEST(bad_uses_of_a_log_are_refused),
	TEST(worst_case_of_bad_slots_is_refused),
	TEST(logging_by_dirty_bits_needs_pml),
	END_OF_TESTS,
};
