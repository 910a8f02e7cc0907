/* SPDX-License-Identifier: MIT */
/*
 * A format that its host describes at run time, with the traits of KVM's. The model knows only its
 * own tree's format, so this tree stands beside that one, with a vCPU and reports of its own.
 */
#include <string.h>

#include "suite.h"
#include "tree/ops.h"

static struct slat_format format;
static uint64_t mmu_writable;
static struct slat_tree *tree;
/* On the host's own memory, and unknown to the tree. */
static struct slat_worker worker;
static struct cpu cpu;
/* Bit n is for the nth leaf from BASE on. */
static uint64_t reported;

static void describe(void)
{
	format = *arch_format();
	format.kind = 0;
	format.empty = BIT(63);
	format.leaf_bits |= format.type_bits[SLAT_MEMORY_NORMAL];
	format.type_mask = 0;
	memset(format.type_bits, 0, sizeof(format.type_bits));
	format.table_accessed = 0;
	mmu_writable = format.may_execute;
	format.may_write |= mmu_writable;
	format.may_execute = 0;
	format.writable_is_dirty = true;
	if (!has_dirty_bit())
		format.dirty = format.write;
}

static void flush(void *caller, const struct slat_flush *stale)
{
	cpu_flush(caller, stale);
}

static void report(void *caller, const struct slat_report *leaves)
{
	const uint64_t first = (leaves->start.value - BASE) / leaves->leaf_bytes;

	(void)caller;
	if (first < 64)
		reported |= leaves->dirty << first;
}

static void start(void)
{
	struct slat_host host = machine.host;
	const struct slat_tree_config config = { sizeof(config), &format, &host, 0, 0 };

	describe();
	host.flush = flush;
	host.report = report;
	host.should_yield = NULL;
	host.yield = NULL;
	host.assert_mode = NULL;
	host.after_grace_period = NULL;
	assert_ok(slat_tree_create(&config, &tree));
	fill_cache(arch->levels + 1);
	worker = (struct slat_worker){ .tree = tree, .cache = me->cache, .caller = &cpu };
	cpu = (struct cpu){ .root = slat_tree_root(tree).value, .table_offset = host.table_offset };
	reported = 0;
}

static void stop(void)
{
	slat_retire(&worker);
	assert_ok(slat_teardown(&worker, 0));
	assert_true(!worker.counts.tables && !worker.counts.leaves[0] && !worker.counts.leaves[1]);
	assert_ok(slat_tree_destroy(tree));
	cpu_reset(&cpu);
}

static void add(uint64_t gpa, uint64_t bytes, unsigned int permissions)
{
	struct slat_mapping mapping = mapping_for(gpa, bytes, permissions);

	assert_ok(slat_map(&worker, &mapping, 0));
}

static bool can(uint64_t gpa, unsigned int access)
{
	uint64_t hpa;

	return cpu_access(&cpu, gpa, access, &hpa) && hpa == backing(gpa);
}

static bool has_mmu_writable(uint64_t gpa)
{
	return slat_find_pte(tree, gpa, 0).entry & mmu_writable;
}

static void leaf_that_was_ever_writable_is_reported_when_it_goes_and_no_sooner(void)
{
	struct slat_range pages = SLAT_RANGE(BASE, 4 * PAGE);

	start();
	add(BASE, 3 * PAGE, SLAT_RWX);
	add(BASE + 3 * PAGE, PAGE, SLAT_RX);
	add(BASE + HUGE, HUGE, SLAT_RWX);
	assert_true(can(BASE, SLAT_WRITE) && can(BASE + HUGE, SLAT_WRITE));

	assert_ok(slat_clear_dirty(&worker, SLAT_RANGE(BASE, 2 * HUGE), 0));
	assert_int_equal(can(BASE + PAGE, SLAT_WRITE), has_dirty_bit());
	assert_ok(slat_age(&worker, pages, 0, &(struct slat_aging){ .any_young = false }));
	assert_int_equal(reported, 0);

	assert_ok(slat_unmap(&worker, &pages, 0));
	assert_int_equal(reported, BITS(2, 0));
	assert_int_equal(slat_find_pte(tree, BASE, 0).entry, format.empty);
	reported = 0;
	stop();
	assert_int_equal(reported, BIT(1));
}

static void harvest_reports_only_what_was_written_though_all_was_ever_writable(void)
{
	start();
	add(BASE, 4 * PAGE, SLAT_RWX);
	assert_true(can(BASE + 2 * PAGE, SLAT_WRITE));
	assert_ok(slat_harvest(&worker, SLAT_RANGE(BASE, HUGE), 0));
	assert_int_equal(reported, BIT(2));
	stop();
}

static void revoking_takes_mmu_writable_too_and_asks_for_a_flush_if_that_was_on(void)
{
	start();
	add(BASE, 2 * PAGE, SLAT_RWX);
	assert_ok(slat_write_protect(&worker, SLAT_RANGE(BASE, PAGE), 0, 0));
	assert_true(has_mmu_writable(BASE) && !can(BASE, SLAT_WRITE));
	assert_false(slat_revoke_write(&worker, BASE + PAGE, 1, mmu_writable));
	assert_false(slat_revoke_write(&worker, BASE + 2 * PAGE, 0, mmu_writable));
	assert_true(has_mmu_writable(BASE + PAGE));

	for (uint64_t gpa = BASE; gpa < BASE + 2 * PAGE; gpa += PAGE) {
		assert_true(slat_revoke_write(&worker, gpa, 0, mmu_writable));
		assert_false(has_mmu_writable(gpa) || can(gpa, SLAT_WRITE));
		assert_true(can(gpa, SLAT_EXECUTE));
		assert_false(slat_revoke_write(&worker, gpa, 0, mmu_writable));
	}
	stop();
}

static void split_for_a_scan_ends_a_protection_but_no_revocation(void)
{
	struct slat_range both = SLAT_RANGE(BASE, 2 * HUGE);

	start();
	add(BASE, 2 * HUGE, SLAT_RWX);
	assert_ok(slat_arm_huge_leaves(&worker, both, 0));
	assert_true(slat_revoke_write(&worker, BASE + HUGE + PAGE, 1, mmu_writable));
	assert_ok(slat_split(&worker, &both, 0, SLAT_SPLIT_BY_DIRTY_BITS));
	assert_true(can(BASE + PAGE, SLAT_WRITE));
	assert_false(can(BASE + HUGE, SLAT_WRITE));
	stop();
}

static void merge_takes_in_protected_pages_and_restores_mmu_writable(void)
{
	struct slat_range block = SLAT_RANGE(BASE, HUGE);

	start();
	add(BASE, HUGE, SLAT_RWX);
	assert_ok(slat_split(&worker, &block, 0, 0));
	assert_true(slat_revoke_write(&worker, BASE, 0, mmu_writable));
	assert_ok(slat_write_protect(&worker, SLAT_RANGE(BASE + PAGE, PAGE), 0, 0));
	assert_ok(slat_merge(&worker, SLAT_RANGE(BASE, HUGE), NULL, 0));
	assert_int_equal(slat_find_pte(tree, BASE, 0).level, 1);
	assert_true(has_mmu_writable(BASE) && can(BASE, SLAT_WRITE));
	stop();
}

const struct test own_format_tests[] = {
	TEST_IF(leaf_that_was_ever_writable_is_reported_when_it_goes_and_no_sooner, is_x86),
	TEST_IF(harvest_reports_only_what_was_written_though_all_was_ever_writable,
		is_x86_with_a_dirty_bit),
	TEST_IF(revoking_takes_mmu_writable_too_and_asks_for_a_flush_if_that_was_on, is_x86),
	TEST_IF(split_for_a_scan_ends_a_protection_but_no_revocation, is_x86_with_a_dirty_bit),
	TEST_IF(merge_takes_in_protected_pages_and_restores_mmu_writable, is_x86),
	END_OF_TESTS,
};
