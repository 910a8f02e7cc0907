/* SPDX-License-Identifier: MIT */
#include "bare_machine.h"

struct machine start_machine(struct slat_posix_config config)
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

void stop_machine(struct machine *machine)
{
	expect_valid(machine->agent);
	slat_vcpu_destroy(machine->vcpu);
	assert_ok(slat_posix_destroy(machine->posix));
}

struct slat_vm_stats stats_of(const struct machine *machine)
{
	return vm_stats(slat_posix_vm(machine->posix));
}

uint64_t read_blocks(const struct machine *machine, unsigned int page)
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
