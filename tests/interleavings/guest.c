/* SPDX-License-Identifier: MIT */
#include "guest.h"

#include "hardware/check.h"
#include "operations.h"

static unsigned int forbidden;

static void use_probe(unsigned int cpu, unsigned int access)
{
	uint64_t hpa;
	const bool allowed = guest_access(cpu, PROBE, access, &hpa);

	trace_read(&forbidden);
	if (!allowed)
		return;
	outcome.guest_wrote |= access == SLAT_WRITE;
	assert_int_equal(hpa, backing(PROBE));
	require(!(access & forbidden), "the guest got past an operation that had returned");
}

void guest_writes(void)
{
	use_probe(0, SLAT_WRITE);
}

void guest_reads_and_writes(void)
{
	use_probe(SPLINTERING_CPU, SLAT_READ);
	use_probe(SPLINTERING_CPU, SLAT_WRITE);
}

void allow_guest_everything(void)
{
	forbidden = 0;
}

void forbid_guest(unsigned int access)
{
	trace_write(&forbidden);
	forbidden |= access;
}
