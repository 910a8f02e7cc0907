/* SPDX-License-Identifier: MIT */
#include "starts.h"

#include <string.h>

#include "hardware/check.h"
#include "model/kvm.h"

/* Leaves each page that the guest can use so in a whole and in a splintering TLB. */
static void use_pages(unsigned int access)
{
	uint64_t hpa;

	for (unsigned int cpu = 0; cpu <= SPLINTERING_CPU; cpu++)
		for (uint64_t gpa = BASE; gpa < BASE + PAGES * PAGE; gpa += PAGE)
			guest_access(cpu, gpa, access, &hpa);
}

void map_neighbours_of_base(void)
{
	/* A PTE by itself, and a pair. */
	if (maps_ahead())
		kvm_map_range_ahead(BASE, SLAT_RANGE(PROBE, 3 * PAGE));
}

static void empty(void)
{
}

static void dirty_leaf(void)
{
	map(BASE, span(machine.policy.max_level), SLAT_RWX);
	use_pages(SLAT_WRITE);
}

static void clean_leaf(void)
{
	dirty_leaf();
	clear_dirty(BASE, HUGE);
}

static void protected_leaf(void)
{
	dirty_leaf();
	write_protect(BASE, HUGE);
}

static void dirty_table(void)
{
	map_small(BASE, HUGE, SLAT_RWX);
	use_pages(SLAT_WRITE);
}

static void clean_table(void)
{
	dirty_table();
	clear_dirty(BASE, HUGE);
}

static void protected_table(void)
{
	dirty_table();
	write_protect(BASE, HUGE);
}

/* Without a flush, so that the TLBs still allow what a hidden leaf does not. */
static void old_table(void)
{
	dirty_table();
	age(BASE, HUGE, 0);
}

static void hole_at_probe(void)
{
	dirty_table();
	unmap(PROBE, PAGE);
}

/* A dirty page, a clean one, and the hole. */
static void hole_beside_probe(void)
{
	dirty_table();
	clear_dirty(PROBE, PAGE);
	unmap(NEIGHBOUR, PAGE);
}

static void lone_page(void)
{
	map(BASE, PAGE, SLAT_RWX);
	use_pages(SLAT_WRITE);
}

static void unused_neighbours(void)
{
	lone_page();
	map_neighbours_of_base();
}

/* An invalidation empties such a table, and keeps it. */
static void unused_neighbours_alone(void)
{
	unused_neighbours();
	kvm_zap(BASE, PAGE, SLAT_UNMAP_KEEP_TABLES);
}

static void split_for_fetch(void)
{
	dirty_leaf();
	touch(BASE, SLAT_EXECUTE);
	clear_dirty(PROBE, PAGE);
}

static void split_for_fetch_with_hole(void)
{
	split_for_fetch();
	unmap(PROBE, PAGE);
}

static void table_of_huge_leaves(void)
{
	dirty_leaf();
	split(BASE, GIANT, 1);
	clear_dirty(BASE, HUGE);
}

/* A scanned log, on a table's way to being idle */

static void end_scanned_round(void)
{
	kvm_end_round(SLAT_LOG_WAY_DIRTY_BITS);
}

static void scan_memslot(void)
{
	kvm_scan(BASE, kvm_logged_bytes());
}

static void used_table(void)
{
	map_small(BASE, HUGE, SLAT_RWX);
	kvm_start_log(BASE, HUGE, SLAT_LOG_WAY_DIRTY_BITS);
	use_pages(SLAT_READ);
}

/* The CPUs can still write without setting a table's accessed bit. */
static void stamped_table(void)
{
	used_table();
	scan_memslot();
}

static void flushed_table(void)
{
	stamped_table();
	end_scanned_round();
}

static void idle_table(void)
{
	flushed_table();
	scan_memslot();
}

/* With no flush in between, no round has ended, and so nothing has been merged yet. */
static void let_rounds_pass(void)
{
	for (unsigned int round = 0; round < 8; round++)
		kvm_scan(BASE, PAGE);
}

static void unwritten_table(void)
{
	used_table();
	let_rounds_pass();
}

/* A log by a ring */

static void armed_table(void)
{
	map_small(BASE, HUGE, SLAT_RWX);
	kvm_start_log(BASE, HUGE, SLAT_LOG_WAY_FAULTS);
	let_rounds_pass();
}

static void open_window(void)
{
	/* As an earlier round leaves them: protected, and still dirty. */
	dirty_table();
	kvm_start_log(BASE, HUGE, SLAT_LOG_WAY_FAULTS);
	let_rounds_pass();
	assert_int_equal(kvm_open_window(BASE, 2), 2);
}

static void written_window(void)
{
	open_window();
	assert_true(guest_can(NEIGHBOUR, SLAT_WRITE));
}

#define START(function, ...)                                                                       \
	{                                                                                          \
#function, function, __VA_ARGS__                                                   \
	}

const struct start starts[] = {
	START(empty, .level = 1),
	START(clean_leaf, .level = 1),
	START(dirty_leaf, .level = 1),
	START(protected_leaf, .level = 1),
	START(clean_table, .level = 1),
	START(dirty_table, .level = 1),
	START(protected_table, .level = 1),
	START(old_table, .level = 1, .left_unused = true),
	START(hole_at_probe, .level = 1),
	START(hole_beside_probe, .level = 1),
	START(lone_page, .level = 1),
	START(unused_neighbours, .level = 1, .left_unused = true),
	START(unused_neighbours_alone, .level = 1, .left_unused = true),
	{ "nx_leaf", dirty_leaf, .level = 1, .nx_rule = true },
	START(split_for_fetch, .level = 1, .nx_rule = true),
	START(split_for_fetch_with_hole, .level = 1, .nx_rule = true),
	START(table_of_huge_leaves, .level = 2),
	{ "giant_split_for_fetch", split_for_fetch, .level = 2, .nx_rule = true },
	{ "yielding_table", dirty_table, .level = 1, .always_yields = true },
	{ "log_used", used_table, .level = 1, .log = SCANNED_LOG },
	{ "log_stamped", stamped_table, .level = 1, .left_unused = true, .log = SCANNED_LOG },
	{ "log_flushed", flushed_table, .level = 1, .left_unused = true, .log = SCANNED_LOG },
	{ "log_idle", idle_table, .level = 1, .left_unused = true, .log = SCANNED_LOG },
	{ "log_unwritten", unwritten_table, .level = 1, .log = SCANNED_LOG },
	{ "ring_armed", armed_table, .level = 1, .log = RING_LOG },
	{ "ring_open", open_window, .level = 1, .log = RING_LOG },
	{ "ring_written", written_window, .level = 1, .log = RING_LOG },
	{ .name = NULL },
};

static bool yes(void)
{
	return true;
}

/*
 * With cache maintenance, an unmap offers to yield after each huge leaf. The orders of eight yields
 * beside a thread that waits for the lock are too many.
 */
static bool has_yielded[THREAD_COUNT];

static bool yield_once_if_wanted(void)
{
	if (has_yielded[me - threads] || !lock_is_wanted())
		return false;
	has_yielded[me - threads] = true;
	return true;
}

void start_from(const struct start *start, unsigned int step_entries)
{
	machine_start((struct machine_options){
		.tree_flags = start->nx_rule ? SLAT_TREE_NX_HUGE_PAGES : 0,
		.step_entries = step_entries,
	});
	machine.policy.max_level = start->level;
	start->arrange();
	if (!start->left_unused)
		use_pages(SLAT_READ);
	forget_reports();
	memset(has_yielded, 0, sizeof(has_yielded));
	if (start->level > 1 && arch->needs_cache_maintenance)
		machine.wants_yield = yield_once_if_wanted;
	if (start->always_yields)
		machine.wants_yield = yes;
	machine.writes_late = true;
	/* So a local flush drops nothing that the other CPUs keep. */
	machine.faulting_cpu = CPU_COUNT - 1;
}
