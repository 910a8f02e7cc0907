/* SPDX-License-Identifier: MIT */
/* The checkers find each kind of damage. That they pass good trees, every test's end shows. */
#include "format/entry.h"
#include "tree/nx_list.h"
#include "vm/calls.h"

#define FORMAT arch_format()

static uint64_t *entry_at(uint64_t gpa, unsigned int level)
{
	return &table_at(gpa, level)->entries[index_at(gpa, level)];
}

static void expect_problem(const char *what, uint64_t gpa, unsigned int level, uint64_t entry)
{
	struct slat_problem problem;

	assert_result(run_checker(&problem), SLAT_CORRUPT);
	assert_string_equal(problem.what, what);
	assert_int_equal(problem.gpa.value, gpa);
	assert_int_equal(problem.level, level);
	assert_int_equal(problem.entry, entry);
}

/* Flips @bits of an entry, for as long as the check takes. */
static void expect_found(uint64_t gpa, unsigned int level, uint64_t bits, const char *what)
{
	uint64_t *entry = entry_at(gpa, level);

	*entry ^= bits;
	expect_problem(what, gpa, level, *entry);
	*entry ^= bits;
}

static uint64_t unknown_type_bits(void)
{
	const uint64_t *known = FORMAT->type_bits;
	uint64_t bits = 0;

	while (bits == known[0] || bits == known[1] || bits == known[2])
		bits += FORMAT->type_mask & -FORMAT->type_mask;
	return bits;
}

static void checker_finds_damaged_leaves(void)
{
	const uint64_t small = BASE + HUGE;

	map(BASE, HUGE + PAGE, SLAT_RWX);
	expect_found(BASE, 1, slat_address_bits(FORMAT, PAGE),
		     "a huge leaf's host address is not aligned");
	if (has_memory_types())
		expect_found(small, 0, FORMAT->type_bits[SLAT_MEMORY_NORMAL] ^ unknown_type_bits(),
			     "a leaf has permissions or a type that the format cannot encode");
	if (FORMAT->read != FORMAT->present)
		expect_found(small, 0, FORMAT->read,
			     "a leaf has permissions or a type that the format cannot encode");
	expect_found(small, 0, FORMAT->may_write, "a leaf allows more than it was granted");
	expect_found(small, 0, FORMAT->execute,
		     "a leaf's size or execute bit is wrong for its level");
	if (FORMAT->huge_bits | FORMAT->small_bits)
		expect_found(small, 0, FORMAT->huge_bits | FORMAT->small_bits,
			     "a leaf's size or execute bit is wrong for its level");
	if (FORMAT->sw_dirty)
		expect_found(small, 0, FORMAT->write | arch->dirty_bit,
			     "a leaf is write-protected, but its dirty bit allows writing");
	if (!arch->dirty_bit)
		expect_found(small, 0, FORMAT->dirty,
			     "a leaf is writable and clean, and hardware would not make it dirty");
}

static void checker_finds_leaves_that_the_tree_forbids(void)
{
	uint64_t huge_leaf;

	map(BASE, HUGE, SLAT_RWX);
	huge_leaf = *entry_at(BASE, 1);

	machine_restart((struct machine_options){ .leaf_sizes = 1 });
	map(BASE + HUGE, PAGE, SLAT_RWX);
	expect_found(BASE, 1, machine.empty ^ huge_leaf, "a leaf is larger than the tree allows");

	use_nx_rule();
	add_ram(HUGE, 1);
	use(BASE, SLAT_READ);
	expect_found(BASE, 1, FORMAT->execute,
		     "a leaf's size or execute bit is wrong for its level");
}

static void checker_finds_damaged_holes(void)
{
	map(BASE, PAGE, SLAT_RWX);
	expect_found(BASE + HUGE, 1, FORMAT->empty ^ FORMAT->frozen,
		     "an entry is frozen, though nobody is changing it");
	expect_found(BASE + PAGE, 0, FORMAT->may_write, "an entry is neither empty nor present");
}

static void expect_header_found(struct slat_table damaged, const char *what)
{
	struct slat_table *header = table_at(BASE, 0)->header;
	const struct slat_table intact = *header;

	*header = damaged;
	expect_problem(what, BASE, 1, *entry_at(BASE, 1));
	*header = intact;
}

static void checker_finds_damaged_tables(void)
{
	struct slat_table damaged[5];

	map(BASE, PAGE, SLAT_RWX);
	expect_found(BASE, 1, arch->kind == SLAT_FORMAT_EPT ? BIT(10) : FORMAT->may_write,
		     "a table entry has stray bits");
	expect_found(BASE + HUGE, 1, machine.empty ^ *entry_at(BASE, 1),
		     "a table's header names another place");

	for (size_t i = 0; i < COUNT_OF(damaged); i++)
		damaged[i] = *table_at(BASE, 0)->header;
	damaged[0].entries = NULL;
	damaged[1].tree = NULL;
	damaged[2].gpa += HUGE;
	damaged[3].level++;
	damaged[4].disposal = 1;
	expect_header_found(damaged[0], "the host knows no table at a table entry's address");
	for (size_t i = 1; i <= 3; i++)
		expect_header_found(damaged[i], "a table's header names another place");
	expect_header_found(damaged[4], "a table that was unlinked is reachable");
}

static void expect_loss_found(uint64_t gpa, unsigned int level, const char *what,
			      unsigned int reported_level)
{
	uint64_t *entry = entry_at(gpa, level), intact = *entry;

	*entry = machine.empty;
	expect_problem(what, 0, reported_level, 0);
	*entry = intact;
}

static void checker_finds_wrong_counts(void)
{
	map(BASE, HUGE + PAGE, SLAT_RWX);
	expect_loss_found(BASE + HUGE, 1, "the count of tables is wrong", 0);
	expect_loss_found(BASE + HUGE, 0, "the count of leaves is wrong", 0);
	expect_loss_found(BASE, 1, "the count of leaves is wrong", 1);
}

static void vm_checker_finds_leaves_that_disagree_with_their_slot(void)
{
	machine_restart((struct machine_options){ .vm = true });
	reflag_slot(add_ram(HUGE + PAGE, 1), SLAT_SLOT_READ_ONLY);
	prefault(BASE, HUGE + PAGE, SLAT_READ);

	expect_found(BASE + HUGE + PAGE, 0, machine.empty ^ *entry_at(BASE + HUGE, 0),
		     "a leaf is not inside one slot");
	expect_found(BASE + HUGE, 1, *entry_at(BASE + HUGE, 1) ^ *entry_at(BASE, 1),
		     "a leaf is not inside one slot");
	expect_found(BASE, 1, FORMAT->may_write, "a leaf grants more than its slot");
	if (has_memory_types())
		expect_found(BASE, 1,
			     FORMAT->type_bits[SLAT_MEMORY_NORMAL] ^
				     FORMAT->type_bits[SLAT_MEMORY_DEVICE],
			     "a leaf's memory type is not that of its slot");
}

static void vm_checker_finds_writes_that_the_log_would_miss(void)
{
	machine_restart((struct machine_options){ .vm = true });
	add_ram(HUGE + PAGE, 1);
	prefault(BASE, HUGE + PAGE, SLAT_WRITE);
	start_log(RAM, 0);

	expect_found(BASE, 1, FORMAT->write, "a huge leaf is writable in a logged slot");
	expect_found(BASE + HUGE, 0, FORMAT->write, "a page is writable, but not in the log");
}

static void checker_finds_a_damaged_list_of_marked_tables(void)
{
	struct slat_table *table, stray;
	struct slat_nx_list *marks;

	enable_nx_rule(1);
	touch(BASE, SLAT_EXECUTE);
	marks = &machine.tree->nx_list;
	table = marks->oldest;

	table->previous = table;
	expect_problem("the list of marked tables is broken", 0, 0, 0);
	table->previous = NULL;

	stray = *table;
	stray.gpa += HUGE;
	marks->oldest = &stray;
	expect_problem("a table on the list of marked ones is not reachable", 0, 0, 0);

	marks->oldest = marks->newest = NULL;
	expect_problem("the count of marked tables is not the length of their list", 0, 0, 0);
	marks->count = 0;
	expect_problem("a marked table is not on the list", 0, 0, 0);

	marks->oldest = marks->newest = table;
	marks->count = 1;
}

const struct test check_tests[] = {
	TEST(checker_finds_damaged_leaves),
	TEST(checker_finds_leaves_that_the_tree_forbids),
	TEST(checker_finds_damaged_holes),
	TEST(checker_finds_damaged_tables),
	TEST(checker_finds_wrong_counts),
	TEST(vm_checker_finds_leaves_that_disagree_with_their_slot),
	TEST(vm_checker_finds_writes_that_the_log_would_miss),
	TEST(checker_finds_a_damaged_list_of_marked_tables),
	END_OF_TESTS,
};
