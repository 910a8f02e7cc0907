/* SPDX-License-Identifier: MIT */
/* The POSIX host's nodes, on a made-up topology. placement.c has real nodes. */
#include "bare_machine.h"

#define UPPER_TABLES 3U

static const int sparse_nodes[] = { 0, 7, SLAT_MAX_NODE };
static int own_node;

static int node_of_block(void *context, struct slat_gpa gpa, struct slat_hpa hpa)
{
	(void)context;
	assert_int_equal(gpa.value / BLOCK_BYTES, hpa.value / BLOCK_BYTES);
	return sparse_nodes[hpa.value / BLOCK_BYTES % COUNT_OF(sparse_nodes)];
}

static int say_own_node(void *context)
{
	(void)context;
	return own_node;
}

static void expect_remote(unsigned int flags, uint64_t page_bytes, int64_t tables, uint64_t walks)
{
	struct machine machine;

	own_node = sparse_nodes[0];
	machine = start_machine((struct slat_posix_config){ .flags = flags,
							    .page_bytes = page_bytes,
							    .node_of = node_of_block,
							    .own_node = say_own_node });
	read_blocks(&machine, 0);
	assert_ok(slat_log_start(machine.agent, machine.slot, SLAT_LOG_SPLIT_EAGERLY));
	assert_int_equal(stats_of(&machine).counts.tables, BLOCKS + UPPER_TABLES);
	assert_int_equal(stats_of(&machine).counts.remote_tables, tables);

	/* Mapped first, so that each read walks once. */
	assert_ok(slat_vm_prefault(machine.agent, &SLAT_RANGE(0, BLOCKS * BLOCK_BYTES), SLAT_READ));
	own_node = sparse_nodes[2];
	assert_int_equal(read_blocks(&machine, 1), walks);
	stop_machine(&machine);
}

static void tables_follow_their_memory_to_sparse_nodes(void)
{
	expect_remote(0, 0, 0, BLOCKS * 2 / 3);
	expect_remote(0, BLOCK_BYTES, 0, BLOCKS * 2 / 3);
}

static void without_placement_tables_follow_their_thread_and_are_counted(void)
{
	expect_remote(SLAT_POSIX_NO_PLACEMENT, 0, BLOCKS * 2 / 3, BLOCKS);
	expect_remote(SLAT_POSIX_NO_PLACEMENT, BLOCK_BYTES, BLOCKS * 2 / 3, BLOCKS);
}

static void memory_that_nobody_placed_has_no_remote_tables(void)
{
	start_guest((struct slat_posix_config){ .size = 0 });
	write_word(0, 1);
	assert_int_equal(vm_stats(slat_posix_vm(guest.posix)).counts.remote_tables, 0);
	stop_guest();
}

static void a_vcpu_refuses_unknown_flags(void)
{
	const struct slat_vcpu_config config = { .size = sizeof(config), .flags = 2 };
	struct slat_vcpu *vcpu;

	start_guest((struct slat_posix_config){ .size = 0 });
	assert_result(slat_vcpu_create(guest.posix, &config, &vcpu), SLAT_BAD_FLAGS);
	stop_guest();
}

const struct host_test node_tests[] = {
	ONCE(tables_follow_their_memory_to_sparse_nodes),
	ONCE(without_placement_tables_follow_their_thread_and_are_counted),
	ONCE(memory_that_nobody_placed_has_no_remote_tables),
	ONCE(a_vcpu_refuses_unknown_flags),
	END_OF_TESTS,
};
