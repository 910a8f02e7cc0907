/* SPDX-License-Identifier: MIT */
/* The guest's accesses, held against what the host has taken back and what the slots allow. */
#include "caches.h"
#include "hardware/check.h"
#include "machine.h"
#include "slots.h"

/* After an access, which has left its translation in the TLB. */
static bool is_cacheable(unsigned int cpu, uint64_t gpa)
{
	const struct cached *cached = machine.cpus[cpu].cache;

	while (cached->entry.kind != ENTRY_LEAF || gpa - cached->gpa >= cached->bytes)
		cached++;
	return cached->entry.type == SLAT_MEMORY_NORMAL;
}

bool guest_access(unsigned int cpu, uint64_t gpa, unsigned int access, uint64_t *hpa)
{
	size_t dirtied;

	trace_step();
	trace_write(machine.cpus);
	if (machine.vcpus_kicked)
		return false;
	dirtied = machine.cpus[cpu].leaves_dirtied;
	machine.cpus[cpu].on_entry = tracer ? trace_entry : NULL;
	require(!machine.retired, "the test ran a vCPU on a retired tree");
	if (!cpu_access(&machine.cpus[cpu], gpa, access, hpa))
		return false;
	require(!overlaps(machine.released, *hpa, 1),
		"the guest reached a page that was taken back");
	if (arch->needs_cache_maintenance && is_cacheable(cpu, gpa))
		note_guest_use(gpa, *hpa);
	if (access == SLAT_WRITE)
		log_guest_write(gpa, *hpa);
	if (machine.pml.enabled && machine.cpus[cpu].leaves_dirtied != dirtied) {
		require(machine.pml.count < PML_ENTRIES, "the test let the PML buffer overflow");
		machine.pml.entries[machine.pml.count++] = SLAT_GPA(block_start(gpa, 0));
	}
	if (machine.vm)
		check_access_against_slots(gpa, *hpa, access);
	return true;
}

bool guest_retry(unsigned int cpu, uint64_t gpa, unsigned int access, uint64_t *hpa)
{
	bool allowed;

	machine.cpus[cpu].retries = true;
	allowed = guest_access(cpu, gpa, access, hpa);
	machine.cpus[cpu].retries = false;
	return allowed;
}
