/* SPDX-License-Identifier: MIT */
/*
 * A host that breaks copy-on-write in find_page(), and invalidates nothing. The model fails any
 * read of the original once the guest has written the copy.
 */
#include "format/format.h"
#include "parts.h"

#define ALIAS (BASE + 4 * HUGE)
#define ALIAS_SLOT (&slots[1])

/* Of the original's pages, and of the copies. */
static struct sizes {
	unsigned int original, copy;
} sizes;

static unsigned int log_flags;

static void share_ram(void)
{
	struct area *area = back(HOST, HUGE, sizes.original);

	area->read_only = area->copy_on_write = true;
	area->copy_level = sizes.copy;
	add_slot(BASE, HUGE, HOST, 0);
}

static void share_aliased_ram(void)
{
	share_ram();
	add_slot(ALIAS, HUGE, HOST, 0);
}

static void for_each_size(void (*test)(void))
{
	static const struct sizes all[] = { { 0, 0 }, { 1, 0 }, { 1, 1 }, { 0, 1 } };

	for (size_t i = 0; i < COUNT_OF(all); i++) {
		machine_restart(machine.options);
		sizes = all[i];
		test();
	}
}

static void write_target(void)
{
	use(TARGET, SLAT_WRITE);
}

static void read_target(void)
{
	use(TARGET, SLAT_READ);
}

static void read_alias(void)
{
	use(ALIAS + PAGE, SLAT_READ);
}

static void read_everywhere(void)
{
	read_target();
	read_alias();
}

static void read_then_write(void)
{
	share_ram();
	read_target();
	assert_int_equal(use(TARGET, SLAT_WRITE), 1);
	assert_int_equal(use(TARGET, SLAT_READ), 0);
	use(BASE, SLAT_READ);
	assert_int_equal(use(BASE, SLAT_WRITE), !sizes.copy);
}

static void page_that_was_read_is_copied_in_one_fault(void)
{
	for_each_size(read_then_write);
}

static void write_where_only_aliases_were_read(void)
{
	share_aliased_ram();
	read_alias();
	add_slot(ALIAS + HUGE, PAGE, HOST + PAGE, SLAT_SLOT_READ_ONLY);
	use(ALIAS + HUGE, SLAT_READ);
	assert_int_equal(use(TARGET, SLAT_WRITE), 1);
	assert_int_equal(use(ALIAS + PAGE, SLAT_READ) + use(ALIAS + HUGE, SLAT_READ), 2);
}

static void every_alias_sees_the_copy(void)
{
	for_each_size(write_where_only_aliases_were_read);
}

static void alias_that_is_added_later_is_not_overlooked(void)
{
	sizes = (struct sizes){ 0, 0 };
	share_ram();
	use(BASE, SLAT_READ);
	write_page(0);
	add_slot(ALIAS, HUGE, HOST, 0);
	read_alias();
	/* So that the next fault finds its slot remembered. */
	write_page(2);
	write_target();
	read_alias();
}

static void copy_by_prefault(void)
{
	share_aliased_ram();
	prefault(ALIAS, 3 * PAGE, SLAT_READ);
	prefault(BASE, 2 * PAGE, SLAT_READ);
	prefault(BASE, 3 * PAGE, SLAT_WRITE);
	for (uint64_t offset = 0; offset < 3 * PAGE; offset += PAGE) {
		assert_true(reaches(BASE + offset, SLAT_WRITE));
		use(ALIAS + offset, SLAT_READ);
	}
}

static void prefault_makes_copies_too(void)
{
	for_each_size(copy_by_prefault);
}

static void copy_while_logging(void)
{
	share_aliased_ram();
	read_everywhere();
	use(ALIAS + 2 * PAGE, SLAT_READ);
	start_log(RAM, log_flags);
	start_log(ALIAS_SLOT, log_flags);
	write_page(1);
	write_page(2);
	use(ALIAS + 2 * PAGE, SLAT_READ);
	use(ALIAS + 3 * PAGE, SLAT_WRITE);
	read_everywhere();
	write_page(0);
	expect_log(RAM, PAGES(0, 1, 2));
	expect_log(ALIAS_SLOT, PAGES(3));
	stop_log(RAM);
	stop_log(ALIAS_SLOT);
	read_everywhere();
}

static void copy_each_size_while_logging(unsigned int flags)
{
	log_flags = flags;
	for_each_size(copy_while_logging);
}

static void copies_lose_no_logged_write(void)
{
	for_each_way_to_log(copy_each_size_while_logging);
}

/* The neighbour is mapped by a huge leaf, by a fill, or by a merge, and never asked for. */
static void neighbour_that_was_copied_along_hides_no_original(void)
{
	sizes = (struct sizes){ 0, 1 };
	for (unsigned int way = 0; way < 3; way++) {
		machine_restart(machine.options);
		share_ram();
		add_slot(ALIAS, PAGE, HOST + 2 * PAGE, 0);
		use(ALIAS, SLAT_READ);
		if (way)
			start_log(RAM, 0);
		/* An invalidation of the first page keeps the fault to its own. */
		if (way == 2)
			begin_invalidation(HOST, PAGE);
		write_target();
		if (way == 2) {
			end_invalidation(HOST, PAGE);
			stop_log(RAM);
		}
		write_page(2);
		use(ALIAS, SLAT_READ);
	}
}

static void copy_that_a_read_finds_first_hides_no_original(void)
{
	sizes = (struct sizes){ 0, 0 };
	share_aliased_ram();
	read_alias();
	/* As after a write fault that made the copy, and then ran out of memory. */
	back(HOST + PAGE, PAGE, 0);
	read_target();
	assert_true(reaches(TARGET, SLAT_WRITE));
	read_alias();
}

static void write_that_copies_nothing_takes_no_flush_and_no_exclusive_lock(void)
{
	struct area *own;
	size_t exclusive;

	sizes = (struct sizes){ 0, 0 };
	share_aliased_ram();
	read_everywhere();
	back(HOST + 2 * PAGE, PAGE, 0);
	own = back(HOST + 3 * PAGE, PAGE, 0);
	own->read_only = true;
	use(ALIAS + 2 * PAGE, SLAT_READ);
	use(ALIAS + 3 * PAGE, SLAT_READ);
	use(BASE + 3 * PAGE, SLAT_READ);
	own->read_only = false;

	exclusive = machine.count.entered[SLAT_EXCLUSIVE];
	/* A copy of what nobody maps, a private page, and one that becomes writable in place. */
	write_page(0);
	write_page(2);
	write_page(3);
	assert_int_equal(machine.count.entered[SLAT_EXCLUSIVE], exclusive);
	assert_int_equal(vm_stats().flushes, 0);

	write_target();
	assert_int_equal(machine.count.entered[SLAT_EXCLUSIVE], exclusive + 1);
	/* POWER may yet mark a clean leaf dirty, and arm64 cleans caches: each flushes at once. */
	assert_int_equal(vm_stats().flushes,
			 arch->marks_late || arch->needs_cache_maintenance ? 2 : 1);
}

static void use_whatever_is_mapped(void)
{
	write_if_possible();
	reaches(TARGET, SLAT_READ);
	reaches(ALIAS + PAGE, SLAT_READ);
}

static void arrange_nothing_read(void)
{
	share_aliased_ram();
	machine.at_each_step = use_whatever_is_mapped;
}

static void arrange_alias_read(void)
{
	arrange_nothing_read();
	read_alias();
}

static void read_neighbour(void)
{
	use(BASE, SLAT_READ);
}

static void write_alias(void)
{
	use(ALIAS + PAGE, SLAT_WRITE);
}

static void race_a_read_of_the_alias(void)
{
	explore_sparingly(
		(struct race){ arrange_nothing_read, read_alias, write_target, read_everywhere });
	explore_sparingly(
		(struct race){ arrange_nothing_read, write_target, read_alias, read_everywhere });
}

static void read_that_found_the_original_does_not_map_it_after_the_copy(void)
{
	for_each_size(race_a_read_of_the_alias);
	sizes = (struct sizes){ 0, 0 };
	explore_both_ways(
		(struct race){ arrange_nothing_read, read_target, write_target, read_everywhere });
	sizes = (struct sizes){ 1, 0 };
	explore_sparingly((struct race){ arrange_nothing_read, read_neighbour, write_target,
					 read_everywhere });
}

static void two_writers_share_one_copy(void)
{
	sizes = (struct sizes){ 0, 0 };
	explore_sparingly(
		(struct race){ arrange_alias_read, write_target, write_alias, read_everywhere });
}

/* The alias has a table of the huge original, with a hole at the target. */
static void arrange_hole_in_the_original(void)
{
	arrange_nothing_read();
	start_log(ALIAS_SLOT, 0);
	begin_invalidation(HOST + PAGE, PAGE);
	use(ALIAS, SLAT_READ);
	end_invalidation(HOST + PAGE, PAGE);
}

static void stop_alias_log(void)
{
	stop_log(ALIAS_SLOT);
}

static void merge_fills_no_hole_with_the_original(void)
{
	sizes = (struct sizes){ 1, 0 };
	explore_sparingly((struct race){ arrange_hole_in_the_original, stop_alias_log, write_target,
					 read_everywhere });
}

static void arrange_split_original(void)
{
	arrange_alias_read();
	use(ALIAS, SLAT_EXECUTE);
}

static void recover_by_dropping(void)
{
	assert_ok(slat_vm_recover(me->agent, 1, SLAT_RECOVER_BY_DROPPING, NULL));
}

static void recovery_leaves_no_original_in_a_tlb(void)
{
	sizes = (struct sizes){ 1, 0 };
	use_nx_rule();
	explore_sparingly((struct race){ arrange_split_original, recover_by_dropping, write_target,
					 read_everywhere });
}

static struct area *huge_copy;
static unsigned int alias_flags;

/* The alias maps a base page of the original. A huge copy exists, which no fault has mapped yet. */
static void arrange_unmapped_copy(void)
{
	struct slat_host_page original;

	share_ram();
	add_slot(ALIAS, HUGE, HOST, alias_flags);
	read_alias();
	assert_ok(host_page_at(HOST, &original));
	huge_copy = back(HOST, HUGE, 1);
	huge_copy->original = original.hpa.value;
	/* Either the memslot or the host page keeps the alias from being mapped writable. */
	huge_copy->read_only = !alias_flags;
	machine.at_each_step = use_whatever_is_mapped;
}

static void read_neighbour_in_alias(void)
{
	use(ALIAS, SLAT_READ);
}

static void write_huge_copy(void)
{
	huge_copy->read_only = false;
	write_target();
}

static void read_only_huge_copy_hides_no_original_in_a_tlb(void)
{
	static const unsigned int flags[] = { SLAT_SLOT_READ_ONLY, 0 };

	sizes = (struct sizes){ 0, 1 };
	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		alias_flags = flags[i];
		explore_sparingly((struct race){ arrange_unmapped_copy, read_neighbour_in_alias,
						 write_huge_copy, read_everywhere });
	}
}

#define GIANT_ALIAS (BASE + GIANT)

/* A giant host page in two memslots. The second is logged, and has @tables last-level tables. */
static void split_giant_alias(unsigned int tables)
{
	machine_restart(machine.options);
	add_ram(GIANT, 2);
	add_slot(GIANT_ALIAS, GIANT, HOST, 0);
	/* A VM checks for originals only once it has met a read-only page. */
	back(HOST + GIANT, PAGE, 0)->read_only = true;
	add_slot(BASE - PAGE, PAGE, HOST + GIANT, 0);
	use(BASE - PAGE, SLAT_READ);

	start_log(ALIAS_SLOT, SLAT_LOG_SPLIT_ON_FAULTS);
	for (unsigned int i = 0; i < tables; i++)
		use(GIANT_ALIAS + i * HUGE, SLAT_WRITE);
}

static size_t reads_of_a_fault(unsigned int tables)
{
	size_t before;

	split_giant_alias(tables);
	before = machine.count.reads;
	assert_ok(vm_fault(BASE + GIANT - PAGE, SLAT_WRITE));
	return machine.count.reads - before;
}

static void fault_reads_no_last_level_tables_across_a_giant_page(void)
{
	const size_t with_one = reads_of_a_fault(1);

	assert_in_range(reads_of_a_fault(6), 1, with_one);
	expect_mapped(BASE + GIANT - HUGE, HUGE, 1, SLAT_RWX);
}

static size_t reads_of_a_merge(unsigned int tables)
{
	size_t before;

	split_giant_alias(tables);
	start_log(RAM, SLAT_LOG_SPLIT_ON_FAULTS);
	use(BASE + GIANT - PAGE, SLAT_WRITE);
	before = machine.count.reads;
	stop_log(RAM);
	return machine.count.reads - before;
}

static void merge_reads_no_last_level_tables_across_a_giant_page(void)
{
	const size_t with_one = reads_of_a_merge(1);

	assert_in_range(reads_of_a_merge(6), 1, with_one);
	expect_mapped(BASE + GIANT - HUGE, HUGE, 1, SLAT_RWX);

	/* Once the alias has no such table, the block merges. */
	stop_log(ALIAS_SLOT);
	start_log(RAM, SLAT_LOG_SPLIT_ON_FAULTS);
	stop_log(RAM);
	expect_mapped(BASE, GIANT, 2, SLAT_RWX);
}

const struct test vm_copy_tests[] = {
	TEST(page_that_was_read_is_copied_in_one_fault),
	TEST(every_alias_sees_the_copy),
	TEST(alias_that_is_added_later_is_not_overlooked),
	TEST(prefault_makes_copies_too),
	TEST(copies_lose_no_logged_write),
	TEST(neighbour_that_was_copied_along_hides_no_original),
	TEST(copy_that_a_read_finds_first_hides_no_original),
	TEST(write_that_copies_nothing_takes_no_flush_and_no_exclusive_lock),
	TEST(read_that_found_the_original_does_not_map_it_after_the_copy),
	TEST(two_writers_share_one_copy),
	TEST(merge_fills_no_hole_with_the_original),
	TEST(recovery_leaves_no_original_in_a_tlb),
	TEST(read_only_huge_copy_hides_no_original_in_a_tlb),
	TEST_IF(fault_reads_no_last_level_tables_across_a_giant_page, has_giant_leaves),
	TEST_IF(merge_reads_no_last_level_tables_across_a_giant_page, has_giant_leaves),
	END_OF_TESTS,
};
