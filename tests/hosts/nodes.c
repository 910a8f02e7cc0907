/* SPDX-License-Identifier: MIT */
/* The POSIX host's nodes, on a made-up topology, and its shrinker. placement.c has real nodes. */
#include <sys/mman.h>
#include <unistd.h>

#include "../../hosts/posix/tables.h"
#include "guest.h"

/* Of the default format. */
#define PAGE_BYTES BIT(12)
#define BLOCK_BYTES BIT(21)
#define UPPER_TABLES 3U
#define BLOCKS 96U

static const int sparse_nodes[] = { 0, 7, SLAT_MAX_NODE };
static int own_node;

/* Its memory is only addresses, which equal the guest's. */
struct machine {
	struct slat_posix *posix;
	struct slat_vcpu *vcpu;
	struct slat_agent *agent;
	struct slat_slot *slot;
};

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

static struct machine start_machine(struct slat_posix_config config)
{
	const struct slat_vcpu_config counting = { .size = sizeof(counting),
						   .flags = SLAT_VCPU_COUNT_REMOTE_WALKS };
	struct machine machine;

	config.size = sizeof(config);
	assert_ok(slat_posix_create(&config, &machine.posix));
	assert_ok(slat_vcpu_create(machine.posix, &counting, &machine.vcpu));
	machine.agent = slat_posix_agent(slat_vcpu_thread(machine.vcpu));
	machine.slot = add_slot(machine.agent, SLAT_RANGE(0, BLOCKS * BLOCK_BYTES), 0, 0);
	return machine;
}

static void stop_machine(struct machine *machine)
{
	expect_valid(machine->agent);
	slat_vcpu_destroy(machine->vcpu);
	assert_ok(slat_posix_destroy(machine->posix));
}

static struct slat_vm_stats stats_of(const struct machine *machine)
{
	return vm_stats(slat_posix_vm(machine->posix));
}

/* Reads one page of each block, and returns the walks that were remote. */
static uint64_t read_blocks(const struct machine *machine, unsigned int page)
{
	struct slat_vcpu_stats before = { .size = sizeof(before) }, after = before;

	assert_ok(slat_vcpu_stats(machine->vcpu, &before));
	for (uint64_t block = 0; block < BLOCKS; block++) {
		void *unused;

		assert_ok(slat_vcpu_pin(machine->vcpu,
					SLAT_GPA(block * BLOCK_BYTES + page * PAGE_BYTES),
					SLAT_READ, &unused));
		slat_vcpu_unpin(machine->vcpu);
	}
	assert_ok(slat_vcpu_stats(machine->vcpu, &after));
	return after.remote_walks - before.remote_walks;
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

/* Of the chunk that holds the root, which is all of a small guest's. */
static size_t resident_table_bytes(const struct machine *machine)
{
	const size_t chunk = (size_t)1 << SLAT_CHUNK_SHIFT, page = (size_t)getpagesize();
	uintptr_t root = slat_tree_root(slat_vm_tree(slat_posix_vm(machine->posix))).value;
	unsigned char resident[512];
	size_t bytes = 0;

	assert_int_equal(mincore((void *)(root & ~(chunk - 1)), chunk, resident), 0);
	for (size_t i = 0; i < chunk / page; i++)
		bytes += (resident[i] & 1) * page;
	return bytes;
}

static void shrinking_takes_vms_in_turn_and_costs_no_fault(void)
{
	struct machine machines[3];
	uint64_t cached;

	assert_int_equal(slat_posix_shrink(SIZE_MAX), 0);
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		machines[i] = start_machine((struct slat_posix_config){ .size = 0 });
		read_blocks(&machines[i], 0);
	}
	cached = stats_of(&machines[0]).cached_tables;
	assert_in_range(cached, 1, SLAT_AGENT_TABLES);
	assert_int_equal(slat_posix_shrink(0), 0);
	assert_int_equal(slat_posix_shrink(1), cached);
	assert_int_equal(slat_posix_shrink(SIZE_MAX), 2 * cached);
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		read_blocks(&machines[i], 0);
		assert_int_equal(stats_of(&machines[i]).cached_tables, 0);
		assert_int_equal(stats_of(&machines[i]).faults, BLOCKS);
		stop_machine(&machines[i]);
	}
}

static void shrinking_gives_the_kernel_the_pages_of_freed_tables(void)
{
	struct machine machine = start_machine((struct slat_posix_config){ .size = 0 });
	size_t before;

	read_blocks(&machine, 0);
	for (uint64_t block = 0; block < BLOCKS; block += 2) {
		assert_ok(slat_vm_invalidate_begin(machine.agent, SLAT_HVA(block * BLOCK_BYTES),
						   BLOCK_BYTES));
		assert_ok(slat_vm_invalidate_end(machine.agent, SLAT_HVA(block * BLOCK_BYTES),
						 BLOCK_BYTES));
	}
	/* It waits for a grace period, and so for those tables to be freed. */
	assert_ok(slat_slot_delete(
		machine.agent,
		add_slot(machine.agent, SLAT_RANGE(BLOCKS * BLOCK_BYTES, PAGE_BYTES), 0, 0)));
	before = resident_table_bytes(&machine);
	slat_posix_shrink(SIZE_MAX);
	assert_in_range(before - resident_table_bytes(&machine), BLOCKS / 2 * PAGE_BYTES,
			(BLOCKS / 2 + SLAT_AGENT_TABLES) * PAGE_BYTES);

	read_blocks(&machine, 0);
	assert_int_equal(stats_of(&machine).faults, BLOCKS + BLOCKS / 2);
	stop_machine(&machine);
}

const struct host_test node_tests[] = {
	ONCE(tables_follow_their_memory_to_sparse_nodes),
	ONCE(without_placement_tables_follow_their_thread_and_are_counted),
	ONCE(memory_that_nobody_placed_has_no_remote_tables),
	ONCE(a_vcpu_refuses_unknown_flags),
	ONCE(shrinking_takes_vms_in_turn_and_costs_no_fault),
	ONCE(shrinking_gives_the_kernel_the_pages_of_freed_tables),
	END_OF_TESTS,
};
