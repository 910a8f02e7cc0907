/* SPDX-License-Identifier: MIT */
/* When a leaf may be huge, and what its children inherit. */
#include "model/block.h"
#include "suite.h"

static void expect_no_merge(void)
{
	uint64_t before = tree_fingerprint();

	merge(BASE, HUGE, SLAT_MERGE_IF_FULL);
	merge(BASE, HUGE, SLAT_MERGE_FILL);
	assert_int_equal(tree_fingerprint(), before);
	expect_counts(leaves_per_table(0), 0, 0);
}

static void one_odd_page_keeps_a_block_small(void)
{
	const uint64_t odd_pages[] = { BASE, BASE + 9 * PAGE, BASE + HUGE - PAGE };

	for (size_t i = 0; i < 4 * COUNT_OF(odd_pages); i++) {
		struct slat_mapping odd = mapping_for(odd_pages[i / 4], PAGE, SLAT_RWX);

		map_small(BASE, HUGE, SLAT_RWX);
		if (i % 4 == 0)
			odd.hpa.value ^= PAGE;
		else if (i % 4 == 1)
			odd.hpa.value += HUGE;
		else if (i % 4 == 2)
			odd.permissions = SLAT_RX;
		else if (!has_memory_types())
			continue;
		else
			odd.type = SLAT_MEMORY_DEVICE;
		map_as(odd);
		expect_no_merge();
	}
}

static void contiguous_but_misaligned_host_pages_stay_small(void)
{
	for (uint64_t gpa = BASE; gpa < BASE + HUGE; gpa += PAGE) {
		struct slat_fault fault = fault_for(gpa, SLAT_READ, arch->max_leaf_level);

		fault.hpa.value += PAGE;
		assert_ok(handle_fault(fault));
	}
	expect_no_merge();
	assert_int_equal(leaf_at(BASE + HUGE - PAGE).hpa, backing(BASE + HUGE));
}

enum {
	READ_ONLY = 1,
	CLEAN = 2,
	PROTECTED = 4,
	AGED = 8,
	NX_RULE = 16,
	ALL_STATES = 32
};

static void expect_same_state(const struct leaf *child, void *context)
{
	const struct slat_leaf_state *parent = context;
	unsigned int allowed = parent->allowed;

	if (child->level == 0 && allowed)
		allowed |= SLAT_EXECUTE;
	require(child->hpa == backing(child->gpa) && child->state.allowed == allowed &&
			child->state.granted == parent->granted &&
			child->state.type == parent->type &&
			child->state.accessed == parent->accessed &&
			child->state.dirty == parent->dirty,
		"the child at %#" PRIx64 " is not like its parent", child->gpa);
}

static struct slat_leaf_state make_giant_leaf(unsigned int state, enum slat_memory_type type)
{
	struct slat_mapping mapping = mapping_for(BASE, GIANT, SLAT_RWX);

	mapping.type = type;
	map_as(mapping);
	for (uint64_t gpa = BASE; gpa < BASE + GIANT; gpa += span(arch->max_leaf_level))
		touch(gpa, SLAT_WRITE);
	if (state & READ_ONLY)
		set_permissions(BASE, GIANT, SLAT_RX);
	if (state & CLEAN)
		clear_dirty(BASE, GIANT);
	if (state & PROTECTED)
		write_protect(BASE, GIANT);
	if (state & AGED)
		age(BASE, GIANT, SLAT_AGE_FLUSH);
	return leaf_at(BASE).state;
}

/* The model refuses a table entry that has a memory type in it. */
static void children_inherit_every_state_of_a_split_leaf(void)
{
	for (unsigned int i = 0; i < 3 * ALL_STATES; i++) {
		struct slat_leaf_state parent;

		if (i == 3 * NX_RULE)
			machine_restart(
				(struct machine_options){ .tree_flags = SLAT_TREE_NX_HUGE_PAGES });
		parent = make_giant_leaf(i / 3, type_or_normal(i % 3));
		split(BASE + HUGE, PAGE, 0);
		assert_int_equal(visit_leaves(SLAT_RANGE(BASE, GIANT), expect_same_state, &parent),
				 GIANT);
		touch(BASE + HUGE, SLAT_READ);
		assert_int_equal(leaf_at(BASE + HUGE).level, 0);
		assert_true(guest_can(BASE + HUGE, SLAT_EXECUTE));
		forget_reports();
	}
}

static uint64_t reader_gpa;

/* With nothing cached, so that it walks the tables as they are at this step. */
static void read_with_a_cold_tlb(void)
{
	const struct slat_flush everything = { SLAT_RANGE(0, GUEST_BYTES), true, SLAT_ANY_LEVEL };

	cpu_flush(&machine.cpus[0], &everything);
	require(guest_can(reader_gpa, SLAT_READ) || arch->break_before_make,
		"a split unmapped %#" PRIx64 " for a moment", reader_gpa);
}

static void split_survives_the_failure_of_every_allocation(void)
{
	struct slat_range range = SLAT_RANGE(BASE, GIANT);
	int64_t stops = 0;

	map(BASE, GIANT, SLAT_RW);
	slat_cache_trim(me->cache, 0);
	machine.at_each_step = read_with_a_cold_tlb;
	reader_gpa = BASE;
	while (SHARED(slat_split(me->worker, &range, 0, 0)) == SLAT_NO_TABLES) {
		assert_int_equal(range.start.value + range.bytes, BASE + GIANT);
		assert_int_equal(slat_tree_count(machine.tree).tables, memory.live_tables);
		reader_gpa = range.start.value + HUGE - PAGE;
		assert_true(guest_can(reader_gpa, SLAT_READ));
		if (exhaustive || stops < 3)
			expect_exact_counts();

		memory.fail_in = 2;
		assert_result(slat_cache_fill(me->cache, 2), SLAT_NO_MEMORY);
		assert_true(++stops <= 1 + leaves_per_table(1));
	}
	assert_int_equal(stops, has_giant_leaves() + leaves_per_table(1));
	expect_leaves(BASE, GIANT, 0, SLAT_RW);
}

static void read_on_every_cpu(void)
{
	for (unsigned int cpu = 0; cpu < CPU_COUNT; cpu++) {
		guest_access(cpu, BASE, SLAT_READ, &(uint64_t){ 0 });
		guest_access(cpu, BASE + HUGE - PAGE, SLAT_READ, &(uint64_t){ 0 });
	}
}

/* The model's CPUs fail the test if they ever hold two sizes for one address. */
static void no_cpu_holds_two_sizes_whatever_changes_the_size(void)
{
	enable_nx_rule(0);
	touch(BASE, SLAT_READ);
	machine.at_each_step = read_on_every_cpu;

	machine.policy.max_level = 1;
	touch(PROBE, SLAT_READ);
	assert_int_equal(leaf_at(BASE).level, 1);
	touch(PROBE, SLAT_EXECUTE);
	assert_int_equal(leaf_at(BASE).level, 0);
	assert_int_equal(recover(1, SLAT_MERGE_IF_FULL, 0).merged, 1);
	set_permissions(PROBE, PAGE, SLAT_READ);
	assert_int_equal(leaf_at(BASE).level, 0);
	map(BASE, HUGE, SLAT_RW);
	unmap(PROBE, PAGE);
	merge(BASE, GIANT, SLAT_MERGE_FILL);
	assert_int_equal(leaf_at(BASE).level, arch->max_leaf_level);
	split(BASE, HUGE, 0);
	assert_int_equal(leaf_at(BASE).level, 0);
}

const struct test huge_page_hazards[] = {
	TEST(one_odd_page_keeps_a_block_small),
	TEST(contiguous_but_misaligned_host_pages_stay_small),
	TEST(children_inherit_every_state_of_a_split_leaf),
	TEST(split_survives_the_failure_of_every_allocation),
	TEST_IF(no_cpu_holds_two_sizes_whatever_changes_the_size, breaks_before_make),
	END_OF_TESTS,
};
