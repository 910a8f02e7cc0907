/* SPDX-License-Identifier: MIT */
/* slat_vm_age() and slat_vm_age_host() */
#include "parts.h"
#include "model/aging.h"

#define ALIAS (BASE + 16 * GIANT)
/* Long enough for a yield inside one slot. */
#define LONG_PAGES 1100U
#define MANY_SLOTS 200U
#define ALL_FLAGS (SLAT_AGE_TEST_ONLY | SLAT_AGE_FLUSH | SLAT_AGE_SKIP_IDLE)

static uint64_t young[MAX_AGED_WORDS];

static bool age_host(uint64_t hva, uint64_t pages, unsigned int flags, const uint64_t *only)
{
	const size_t words = (pages + 63) / 64;
	struct slat_aging aging = { only, young, true };

	for (size_t word = 0; word <= words; word++)
		young[word] = UINT64_MAX;
	assert_ok(slat_vm_age_host(me->agent, SLAT_HVA(hva), pages * PAGE, flags | SLAT_AGE_FLUSH,
				   &aging));
	assert_int_equal(young[words], UINT64_MAX);
	return aging.any_young;
}

static bool is_young(uint64_t gpa)
{
	return leaf_at(gpa).state.accessed;
}

static void aging_a_vm_never_takes_the_lock(void)
{
	add_ram(3 * HUGE, 1);
	replace_pages(HOST, HUGE, 0);
	machine.wants_yield = always;
	for (unsigned int way = 0; way < 8; way++) {
		const unsigned int flags = (way & 1 ? SLAT_AGE_TEST_ONLY : 0) |
					   (way & 2 ? SLAT_AGE_FLUSH : 0) |
					   (way & 4 ? SLAT_AGE_SKIP_IDLE : 0);
		size_t locks;

		use(BASE + way * PAGE, SLAT_WRITE);
		use(BASE + HUGE, SLAT_READ);
		locks = locks_taken();
		expect_exact_aging(SLAT_RANGE(BASE - 3 * PAGE, 3 * HUGE + 9 * PAGE), flags, NULL,
				   true);
		age_host(HOST, 3 * HUGE / PAGE, flags, NULL);
		assert_int_equal(locks_taken(), locks);
	}
}

static void age_by_both_addresses(void)
{
	assert_true(age(BASE, PAGE, SLAT_AGE_FLUSH));
	assert_true(age_host(HOST, 2, 0, NULL));
}

static void aging_finishes_while_another_thread_holds_the_lock(void)
{
	add_ram(2 * PAGE, 0);
	prefault(BASE, 2 * PAGE, SLAT_READ);
	machine_equip(&threads[1]);
	enter(MODE_EXCLUSIVE);
	thread_start(&threads[1], age_by_both_addresses);
	threads_finish();
	leave();
	assert_int_equal(young[0], 2);
}

static void aging_a_host_page_asks_and_ages_every_alias(void)
{
	const uint64_t fifth = BIT(5);

	add_ram(8 * PAGE, 0);
	add_slot(ALIAS + PAGE, 8 * PAGE, HOST + 4 * PAGE, SLAT_SLOT_READ_ONLY);
	assert_false(age_host(HOST, 16, 0, NULL));

	use(BASE + PAGE, SLAT_WRITE);
	use(BASE + 5 * PAGE, SLAT_READ);
	use(ALIAS + 2 * PAGE, SLAT_READ);
	use(ALIAS + 8 * PAGE, SLAT_READ);
	assert_true(age_host(HOST - PAGE, 16, SLAT_AGE_TEST_ONLY, NULL));
	assert_int_equal(young[0], BIT(2) | BIT(6) | BIT(12));

	assert_true(age_host(HOST, 16, 0, &fifth));
	assert_int_equal(young[0], BIT(1) | BIT(5) | BIT(11));
	assert_false(is_young(BASE + 5 * PAGE) || is_young(ALIAS + 2 * PAGE));
	assert_true(is_young(BASE + PAGE) && is_young(ALIAS + 8 * PAGE));

	use(ALIAS + 2 * PAGE, SLAT_READ);
	machine.count.flushes = 0;
	assert_true(age_host(HOST + 5 * PAGE, 1, 0, NULL));
	assert_false(age_host(HOST + 5 * PAGE, 1, 0, NULL));
	assert_true(age_host(HOST, 16, 0, NULL));
	assert_int_equal(machine.count.flushes, 2);
}

static void aging_a_host_page_sees_a_huge_alias_beside_a_small_one(void)
{
	struct slat_aging any = { .any_young = false };

	add_ram(HUGE, 1);
	add_slot(ALIAS + PAGE, HUGE, HOST, 0);
	use(BASE, SLAT_READ);
	use(ALIAS + 4 * PAGE, SLAT_READ);
	assert_true(age_host(HOST + 2 * PAGE, 3, 0, NULL));
	assert_int_equal(young[0], 7);
	assert_false(is_young(BASE) || is_young(ALIAS + 4 * PAGE));

	/* The first alias has no answer, so the second must be asked. */
	use(ALIAS + 4 * PAGE, SLAT_READ);
	assert_ok(slat_vm_age_host(me->agent, SLAT_HVA(HOST), HUGE, SLAT_AGE_TEST_ONLY, &any));
	assert_true(any.any_young && is_young(ALIAS + 4 * PAGE));
}

/* Slot i has three host pages from 2 * i on, and lies the lower in the guest the higher i is. */
static void aging_a_host_range_covers_many_slots_with_one_flush(void)
{
	struct slat_slot *added[MANY_SLOTS];
	uint64_t wanted[MAX_AGED_WORDS] = { 0 };

	for (uint64_t i = 0; i < MANY_SLOTS; i++) {
		const uint64_t gpa = BASE + (MANY_SLOTS - i) * 3 * PAGE;
		const struct slat_slot_config config =
			slot_config(gpa, 3 * PAGE, HOST + 2 * i * PAGE, 0);

		assert_ok(slat_slot_add(me->agent, &config, &added[i]));
		assert_ok(vm_fault(gpa + i % 3 * PAGE, SLAT_READ));
		if (i)
			set_bit(wanted, 2 * i + i % 3 - 1);
	}
	machine.count = (struct machine_counters){ 0 };
	assert_true(age_host(HOST + PAGE, 2 * MANY_SLOTS + 1, 0, NULL));
	assert_memory_equal(young, wanted, (2 * MANY_SLOTS + 64) / 64 * sizeof(*young));
	assert_int_equal(machine.count.flushes, 1);
	assert_true(machine.count.yield_offers >= MANY_SLOTS - 1);
	assert_false(age_host(HOST + PAGE, 2 * MANY_SLOTS + 1, 0, NULL));
	assert_true(age_host(HOST, 1, 0, NULL));
	for (size_t i = 0; i < MANY_SLOTS; i++)
		assert_ok(slat_slot_delete(me->agent, added[i]));
}

#define LAST_PAGE (BASE + (LONG_PAGES - 1) * PAGE)
#define STRANGER (HOST + 16 * GIANT)

static void (*change)(void);
static unsigned int yields_to_go;

/* The first page of each table, the last of all, and an alias of the second. */
static void use_a_long_slot(void)
{
	add_ram(LONG_PAGES * PAGE, 0);
	add_slot(ALIAS, PAGE, HOST + PAGE, 0);
	for (uint64_t gpa = BASE; gpa < LAST_PAGE; gpa += HUGE)
		use(gpa, SLAT_READ);
	use(LAST_PAGE, SLAT_READ);
	use(ALIAS, SLAT_READ);
}

/* Between the ager's leave() and enter() it is unlocked, so the change can run right there. */
static void change_at_one_yield(void)
{
	if (--yields_to_go)
		return;
	vm_host.after_leave = NULL;
	run_as_another_agent(change);
}

static void for_each_yield(void (*chosen)(void), void (*verify)(void))
{
	change = chosen;
	for (unsigned int yield = 1;; yield++) {
		machine_restart(machine.options);
		use_a_long_slot();
		machine.wants_yield = always;
		yields_to_go = yield;
		vm_host.after_leave = change_at_one_yield;
		age_host(HOST, LONG_PAGES, SLAT_AGE_SKIP_IDLE, NULL);
		if (vm_host.after_leave) {
			vm_host.after_leave = NULL;
			assert_true(yield > 3);
			return;
		}
		verify();
	}
}

static void give_the_addresses_to_another_slot(void)
{
	delete_slot(RAM);
	add_slot(BASE, LONG_PAGES * PAGE, STRANGER, 0);
	for (uint64_t gpa = BASE + 2 * PAGE; gpa < LAST_PAGE; gpa += HUGE)
		use(gpa, SLAT_READ);
}

static void stranger_was_left_alone(void)
{
	for (uint64_t gpa = BASE + 2 * PAGE; gpa < LAST_PAGE; gpa += HUGE)
		assert_true(is_young(gpa) && !has_bit(young, (gpa - BASE) / PAGE));
	assert_true(has_bit(young, 1) && !is_young(ALIAS));
}

static void aging_spares_a_slot_that_took_over_its_addresses_during_a_yield(void)
{
	for_each_yield(give_the_addresses_to_another_slot, stranger_was_left_alone);
}

static void add_a_slot_that_sorts_first(void)
{
	add_slot(ALIAS + HUGE, PAGE, HOST - PAGE, 0);
}

static void nothing_was_missed(void)
{
	for (uint64_t page = 0; page < LONG_PAGES; page++)
		assert_int_equal(has_bit(young, page),
				 page % (HUGE / PAGE) == 0 || page == 1 || page == LONG_PAGES - 1);
	assert_false(age(BASE, 32 * GIANT, SLAT_AGE_TEST_ONLY));
}

static void aging_misses_no_page_when_other_slots_change_during_a_yield(void)
{
	for_each_yield(add_a_slot_that_sorts_first, nothing_was_missed);
}

static void move_a_slot_at_each_yield(void)
{
	move_slot(&slots[2], slots[2].gpa ^ PAGE);
	yields_to_go = 1;
	vm_host.after_leave = change_at_one_yield;
	require(machine.count.entered[SLAT_LOCKLESS] < 100, "aging makes no progress");
}

static void aging_finishes_though_the_slots_change_at_every_yield(void)
{
	use_a_long_slot();
	add_a_slot_that_sorts_first();
	machine.wants_yield = always;
	machine.count.entered[SLAT_LOCKLESS] = 0;
	change = move_a_slot_at_each_yield;
	yields_to_go = 1;
	vm_host.after_leave = change_at_one_yield;
	age_host(HOST, LONG_PAGES, SLAT_AGE_SKIP_IDLE, NULL);
	vm_host.after_leave = NULL;
	nothing_was_missed();
}

static void use_two_aliases(void)
{
	add_ram(2 * PAGE, 0);
	add_slot(ALIAS, 2 * PAGE, HOST, 0);
	use(BASE, SLAT_READ);
	use(ALIAS + PAGE, SLAT_READ);
}

static void age_two_host_pages(void)
{
	age_host(HOST, 2, 0, NULL);
}

static void replace_the_first_slot(void)
{
	delete_slot(RAM);
	add_slot(BASE, 2 * PAGE, STRANGER, 0);
	use(BASE, SLAT_READ);
}

static void only_the_right_pages_aged(void)
{
	assert_true(is_young(BASE) && has_bit(young, 1) && !is_young(ALIAS + PAGE));
}

static void aging_by_host_address_races_the_replacement_of_a_slot(void)
{
	explore((struct race){ use_two_aliases, age_two_host_pages, replace_the_first_slot,
			       only_the_right_pages_aged });
}

static unsigned int way_to_log;

static void log_two_pages(void)
{
	add_ram(2 * PAGE, 0);
	prefault(BASE, 2 * PAGE, SLAT_WRITE);
	start_log(RAM, way_to_log);
}

static void write_a_page(void)
{
	use(BASE + PAGE, SLAT_WRITE);
}

static void write_is_logged_and_so_is_the_next(void)
{
	expect_log(RAM, PAGES(1));
	clear_log(RAM, fetch_log(RAM));
	write_a_page();
	expect_log(RAM, PAGES(1));
}

static void age_beside_a_write(unsigned int flags)
{
	way_to_log = flags;
	if (!(flags & SLAT_LOG_SPLIT_EAGERLY))
		explore((struct race){ log_two_pages, age_two_host_pages, write_a_page,
				       write_is_logged_and_so_is_the_next });
}

static void aging_hides_no_write_from_the_log(void)
{
	for_each_way_to_log(age_beside_a_write);
}

static void expect_refused(uint64_t offset, uint64_t bytes, unsigned int flags,
			   enum slat_result result)
{
	uint64_t untouched = 0x55;
	struct slat_aging aging = { NULL, &untouched, true };

	assert_result(slat_vm_age(me->agent, SLAT_RANGE(BASE + offset, bytes), flags, &aging),
		      result);
	assert_result(slat_vm_age_host(me->agent, SLAT_HVA(HOST + offset), bytes, flags, &aging),
		      result);
	assert_true(untouched == 0x55 && aging.any_young && is_young(BASE));
}

static void aging_a_vm_refuses_bad_arguments_and_changes_nothing(void)
{
	struct slat_aging aging = { .any_young = false };

	add_ram(PAGE, 0);
	use(BASE, SLAT_READ);
	expect_refused(1, PAGE, 0, SLAT_MISALIGNED);
	expect_refused(0, PAGE + 1, 0, SLAT_MISALIGNED);
	expect_refused(0, 0, 0, SLAT_EMPTY_RANGE);
	expect_refused(0, 0 - PAGE, 0, SLAT_RANGE_WRAPS);
	for (unsigned int flag = 1; flag; flag <<= 1)
		if (!(flag & ALL_FLAGS))
			expect_refused(0, PAGE, flag, SLAT_BAD_FLAGS);
	assert_result(slat_vm_age(me->agent, SLAT_RANGE(GUEST_BYTES, PAGE), 0, &aging),
		      SLAT_GPA_TOO_LARGE);
}

const struct test vm_aging_tests[] = {
	TEST(aging_a_vm_never_takes_the_lock),
	TEST(aging_finishes_while_another_thread_holds_the_lock),
	TEST(aging_a_host_page_asks_and_ages_every_alias),
	TEST(aging_a_host_page_sees_a_huge_alias_beside_a_small_one),
	TEST(aging_a_host_range_covers_many_slots_with_one_flush),
	TEST(aging_spares_a_slot_that_took_over_its_addresses_during_a_yield),
	TEST(aging_misses_no_page_when_other_slots_change_during_a_yield),
	TEST(aging_finishes_though_the_slots_change_at_every_yield),
	TEST(aging_by_host_address_races_the_replacement_of_a_slot),
	TEST(aging_hides_no_write_from_the_log),
	TEST(aging_a_vm_refuses_bad_arguments_and_changes_nothing),
	END_OF_TESTS,
};
