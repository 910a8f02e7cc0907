// SPDX-License-Identifier: MIT
#include "soft.h"

struct soft_machine soft_machine_create(const struct slat_posix_config *config,
					struct slat_range range)
{
	const struct slat_slot_config slot = {
		.size = sizeof(slot),
		.range = range,
		.hva = SLAT_HVA(range.start.value),
	};
	struct soft_machine machine;

	expect_ok(slat_posix_create(config, &machine.posix), "the VM");
	expect_ok(slat_posix_attach(machine.posix, &machine.host), "the VM");
	machine.agent = slat_posix_agent(machine.host);
	expect_ok(slat_slot_add(machine.agent, &slot, &machine.slot), "the slot");
	return machine;
}

void soft_machine_destroy(const struct soft_machine *machine)
{
	slat_posix_detach(machine->host);
	expect_ok(slat_posix_destroy(machine->posix), "destroying the VM");
}

uint64_t soft_table_bytes(const struct slat_format *format, struct slat_range slot,
			  unsigned int vcpus)
{
	uint64_t tables;

	expect_ok(slat_vm_worst_case_tables(format, &slot, 1, vcpus + 1, &tables), "sizing the VM");
	return tables * (slat_format_table_bytes(format) + sizeof(struct slat_table));
}

struct slat_vcpu_stats soft_vcpu_stats(const struct slat_vcpu *vcpu)
{
	struct slat_vcpu_stats stats = { .size = sizeof(stats) };

	expect_ok(slat_vcpu_stats(vcpu, &stats), "a vCPU's statistics");
	return stats;
}

uint64_t soft_faults(struct slat_vcpu *const *vcpus, unsigned int count)
{
	uint64_t sum = 0;

	for (unsigned int vcpu = 0; vcpu < count; vcpu++) {
		struct slat_vcpu_stats stats = soft_vcpu_stats(vcpus[vcpu]);

		sum += stats.read_faults + stats.write_faults + stats.fetch_faults;
	}
	return sum;
}

void soft_invalidate(struct slat_agent *agent, uint64_t hva, uint64_t bytes)
{
	expect_ok(slat_vm_invalidate_begin(agent, SLAT_HVA(hva), bytes), "invalidating");
	expect_ok(slat_vm_invalidate_end(agent, SLAT_HVA(hva), bytes), "invalidating");
}
