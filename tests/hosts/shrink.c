/* SPDX-License-Identifier: MIT */
/* slat_posix_shrink() */
#include <sys/mman.h>
#include <unistd.h>

#include "../../hosts/posix/tables.h"
#include "bare_machine.h"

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
		invalidate_range(machine.agent, SLAT_HVA(block * BLOCK_BYTES), BLOCK_BYTES);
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

const struct host_test shrink_tests[] = {
	ONCE(shrinking_takes_vms_in_turn_and_costs_no_fault),
	ONCE(shrinking_gives_the_kernel_the_pages_of_freed_tables),
	END_OF_TESTS,
};
