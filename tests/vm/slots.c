/* SPDX-License-Identifier: MIT */
/* Adding, moving, reflagging and deleting slots. */
#include "calls.h"
#include "random/dice.h"

#define MANY_SLOTS 2048U
#define ALIASES 150U
#define ALIASED_PAGES 400U

static void addresses_outside_every_slot_are_mmio(void)
{
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_MMIO);
	add_ram(2 * PAGE, 2);
	assert_result(vm_fault(BASE - 1, SLAT_READ), SLAT_MMIO);
	assert_result(vm_fault(BASE + 2 * PAGE, SLAT_WRITE), SLAT_MMIO);
	assert_result(vm_fault(GUEST_BYTES + BASE, SLAT_READ), SLAT_MMIO);
	assert_result(vm_fault(UINT64_MAX, SLAT_EXECUTE), SLAT_MMIO);
	assert_int_equal(machine.count.look_ups, 0);
	assert_int_equal(use(BASE, SLAT_READ) + use(BASE + 2 * PAGE - 1, SLAT_WRITE), 2);
}

static void slots_may_lie_at_either_end_of_guest_memory(void)
{
	struct slot *last = add_slot(GUEST_BYTES - PAGE, PAGE, HOST, 0);

	add_slot(0, PAGE, HOST + PAGE, 0);
	assert_int_equal(use(0, SLAT_WRITE) + use(GUEST_BYTES - 1, SLAT_WRITE), 2);
	delete_slot(last);
	assert_true(reaches(0, SLAT_WRITE));
	expect_counts(1, 0, 0);
}

static void read_only_and_device_slots_deny_without_asking_the_host(void)
{
	add_slot(BASE, PAGE, HOST, SLAT_SLOT_READ_ONLY);
	add_slot(BASE + PAGE, PAGE, HOST, SLAT_SLOT_DEVICE);
	assert_result(vm_fault(BASE, SLAT_WRITE), SLAT_DENIED);
	assert_result(vm_fault(BASE + PAGE, SLAT_EXECUTE), SLAT_DENIED);
	assert_int_equal(machine.count.look_ups, 0);

	prefault(BASE, 2 * PAGE, SLAT_READ);
	expect_mapped(BASE, PAGE, 0, SLAT_RX);
	expect_mapped(BASE + PAGE, PAGE, 0, SLAT_RW);
	assert_int_equal(leaf_at(BASE + PAGE).state.type, SLAT_MEMORY_DEVICE);
	assert_result(vm_fault(BASE, SLAT_WRITE), SLAT_DENIED);
}

static void reflagging_keeps_pages_mapped_unless_their_type_changes(void)
{
	add_ram(HUGE + PAGE, 1);
	use(BASE, SLAT_WRITE);
	use(BASE + HUGE, SLAT_WRITE);
	reflag_slot(RAM, SLAT_SLOT_READ_ONLY);
	expect_mapped(BASE, HUGE, 1, SLAT_RX);
	expect_mapped(BASE + HUGE, PAGE, 0, SLAT_RX);
	assert_result(vm_fault(BASE + HUGE, SLAT_WRITE), SLAT_DENIED);

	reflag_slot(RAM, 0);
	assert_int_equal(use(BASE + HUGE, SLAT_READ), 0);
	assert_int_equal(use(BASE, SLAT_WRITE), 1);
	expect_mapped(BASE, HUGE, 1, SLAT_RWX);

	reflag_slot(RAM, SLAT_SLOT_DEVICE);
	expect_counts(0, 0, 0);
	use(BASE, SLAT_WRITE);
	reflag_slot(RAM, 0);
	expect_counts(0, 0, 0);
}

static void reflag_a_logged_slot(unsigned int flags)
{
	add_ram(HUGE, 1);
	use(BASE, SLAT_WRITE);
	start_log(RAM, flags);
	use(BASE + PAGE, SLAT_WRITE);
	clear_log(RAM, fetch_log(RAM));
	reflag_slot(RAM, SLAT_SLOT_READ_ONLY);
	reflag_slot(RAM, 0);
	use(BASE + PAGE, SLAT_WRITE);
	use(BASE + 2 * PAGE, SLAT_WRITE);
	expect_log(RAM, PAGES(1, 2));
}

static void slot_that_becomes_writable_again_is_still_logged(void)
{
	for_each_way_to_log(reflag_a_logged_slot);
}

static void move_a_logged_slot(unsigned int flags)
{
	add_ram(2 * HUGE, 1);
	prefault(BASE, 2 * HUGE, SLAT_WRITE);
	start_log(RAM, flags);
	use(BASE + 3 * PAGE, SLAT_WRITE);
	/* With the PML buffer not drained, and its addresses about to mean nothing. */
	move_slot(RAM, BASE + HUGE);
	expect_counts(0, 0, 0);
	assert_result(vm_fault(BASE, SLAT_READ), SLAT_MMIO);

	use(BASE + HUGE + 5 * PAGE, SLAT_WRITE);
	expect_log(RAM, PAGES(3, 5));
	clear_log(RAM, fetch_log(RAM));
	use(BASE + HUGE + 5 * PAGE, SLAT_WRITE);
	expect_log(RAM, PAGES(5));
}

static void slot_moves_with_its_log_even_onto_itself(void)
{
	for_each_way_to_log(move_a_logged_slot);
}

static void deleting_a_slot_spares_its_neighbours_and_frees_its_place(void)
{
	struct slot *middle;

	add_slot(BASE, PAGE, HOST, 0);
	middle = add_slot(BASE + PAGE, PAGE, HOST + PAGE, 0);
	add_slot(BASE + 2 * PAGE, PAGE, HOST + 2 * PAGE, 0);
	start_log(middle, 0);
	prefault(BASE, 3 * PAGE, SLAT_WRITE);
	use(BASE + PAGE, SLAT_WRITE);

	delete_slot(middle);
	expect_counts(2, 0, 0);
	assert_result(vm_fault(BASE + PAGE, SLAT_READ), SLAT_MMIO);
	add_slot(BASE + PAGE, PAGE, HOST + HUGE, 0);
	assert_int_equal(use(BASE + PAGE, SLAT_READ), 1);
}

static void moves_leave_no_table_behind(void)
{
	add_ram(2 * PAGE, 0);
	for (unsigned int level = 1; level < arch->levels; level++) {
		move_slot(RAM, 3 * span(level) - PAGE);
		assert_int_equal(vm_stats().counts.tables, 1);
		prefault(RAM->gpa, RAM->bytes, SLAT_WRITE);
	}
	delete_slot(RAM);
	assert_int_equal(vm_stats().counts.tables, 1);
}

static struct slat_slot *handles[SLAT_MAX_SLOTS];

/* These slots are too many for the model's record, so no guest may use them. */
static enum slat_result add_unrecorded(size_t index, uint64_t gpa, uint64_t bytes, uint64_t hva)
{
	const struct slat_slot_config config = slot_config(gpa, bytes, hva, 0);

	return slat_slot_add(me->agent, &config, &handles[index]);
}

static uint64_t looked_up;

static void note_look_up(uint64_t hva, unsigned int flags)
{
	(void)flags;
	looked_up = hva;
}

static void thousands_of_slots_are_each_found(void)
{
	back(HOST, HOST_BYTES, 0)->result = SLAT_NOT_YET;
	vm_host.before_look_up = note_look_up;
	/* An odd stride visits every place, out of order. */
	for (size_t turn = 0; turn < MANY_SLOTS; turn++) {
		size_t i = turn * 777 % MANY_SLOTS;

		assert_ok(add_unrecorded(i, 2 * i * PAGE, PAGE, HOST + (MANY_SLOTS - i) * PAGE));
	}
	for (size_t i = 0; i < MANY_SLOTS; i += 16)
		assert_ok(slat_slot_delete(me->agent, handles[i]));
	for (size_t i = 0; i < MANY_SLOTS; i++) {
		assert_result(vm_fault((2 * i + 1) * PAGE, SLAT_READ), SLAT_MMIO);
		assert_result(vm_fault(2 * i * PAGE, SLAT_READ), i % 16 ? SLAT_NOT_YET : SLAT_MMIO);
		assert_true(i % 16 == 0 || looked_up == HOST + (MANY_SLOTS - i) * PAGE);
	}
}

static void slots_end_at_the_stated_limit(void)
{
	for (size_t i = 0; i < SLAT_MAX_SLOTS; i++)
		assert_ok(add_unrecorded(i, i * PAGE, PAGE, HOST));
	assert_result(add_unrecorded(0, BASE * 16, PAGE, HOST), SLAT_TOO_MANY_SLOTS);
	assert_ok(slat_slot_move(me->agent, handles[1], SLAT_GPA(BASE * 17)));
	assert_ok(slat_slot_delete(me->agent, handles[0]));
	assert_ok(add_unrecorded(0, BASE * 16, PAGE, HOST));
}

static void invalidate_among_random_aliases(void)
{
	const uint64_t longest = 32;
	struct slat_range ranges[ALIASES];
	uint64_t first_host_page[ALIASES];

	for (size_t i = 0; i < ALIASES; i++) {
		ranges[i] =
			SLAT_RANGE(i * longest * PAGE, (1 + roll(roll(8) ? 2 : longest)) * PAGE);
		first_host_page[i] = roll(ALIASED_PAGES);
		assert_ok(add_unrecorded(i, ranges[i].start.value, ranges[i].bytes,
					 HOST + first_host_page[i] * PAGE));
	}
	for (unsigned int round = 0; round < 12; round++) {
		const uint64_t first = roll(ALIASED_PAGES), pages = 1 + roll(coin() ? 2 : 40);

		/* Removals must keep the index's sums right too. */
		for (size_t changes = 0; changes < ALIASES / 4; changes++) {
			const size_t i = roll(ALIASES);

			assert_ok(slat_slot_delete(me->agent, handles[i]));
			first_host_page[i] = roll(ALIASED_PAGES);
			assert_ok(add_unrecorded(i, ranges[i].start.value, ranges[i].bytes,
						 HOST + first_host_page[i] * PAGE));
		}
		for (size_t i = 0; i < ALIASES; i++)
			prefault(ranges[i].start.value, ranges[i].bytes, SLAT_READ);
		replace_pages(HOST + first * PAGE, pages * PAGE, 0);
		for (size_t i = 0; i < ALIASES; i++)
			for (uint64_t page = 0; page < ranges[i].bytes / PAGE; page++)
				assert_int_equal(!mapped_bytes(SLAT_RANGE(
							 ranges[i].start.value + page * PAGE, 1)),
						 first_host_page[i] + page - first < pages);
	}
	for (size_t i = 0; i < ALIASES; i++)
		assert_ok(slat_slot_delete(me->agent, handles[i]));
}

static void invalidation_finds_the_aliases_that_brute_force_finds(void)
{
	play_episodes(invalidate_among_random_aliases, 1);
}

static bool lacks_memory_types(void)
{
	return !has_memory_types();
}

static void device_slot_is_refused_where_entries_have_no_type(void)
{
	const struct slat_slot_config config = slot_config(0, PAGE, HOST, SLAT_SLOT_DEVICE);
	struct slat_slot *refused;

	assert_result(slat_slot_add(me->agent, &config, &refused), SLAT_BAD_MEMORY_TYPE);
	add_ram(PAGE, 0);
	assert_result(slat_slot_set_flags(me->agent, RAM->handle, SLAT_SLOT_DEVICE),
		      SLAT_BAD_MEMORY_TYPE);
	assert_int_equal(use(BASE, SLAT_EXECUTE), 1);
}

const struct test vm_slot_tests[] = {
	TEST_IF(device_slot_is_refused_where_entries_have_no_type, lacks_memory_types),
	TEST(addresses_outside_every_slot_are_mmio),
	TEST(slots_may_lie_at_either_end_of_guest_memory),
	TEST_IF(read_only_and_device_slots_deny_without_asking_the_host, has_memory_types),
	TEST_IF(reflagging_keeps_pages_mapped_unless_their_type_changes, has_memory_types),
	TEST(slot_that_becomes_writable_again_is_still_logged),
	TEST(slot_moves_with_its_log_even_onto_itself),
	TEST(deleting_a_slot_spares_its_neighbours_and_frees_its_place),
	TEST(moves_leave_no_table_behind),
	TEST_IF(thousands_of_slots_are_each_found, is_fake),
	TEST_IF(slots_end_at_the_stated_limit, is_fake),
	TEST(invalidation_finds_the_aliases_that_brute_force_finds),
	END_OF_TESTS,
};
