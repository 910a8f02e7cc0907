// SPDX-License-Identifier: MIT
#include "pinning.h"

#include "fail.h"

bool pinning_try_reserve(struct pinning *pinning, unsigned int vcpus)
{
	cpu_set_t rest;

	if (sched_getaffinity(0, sizeof(rest), &rest) || (unsigned int)CPU_COUNT(&rest) <= vcpus)
		return false;
	/* From the top, because the first CPUs take most interrupts. */
	for (size_t cpu = CPU_SETSIZE - 1; vcpus; cpu--) {
		if (!CPU_ISSET(cpu, &rest))
			continue;
		CPU_CLR(cpu, &rest);
		CPU_SET(cpu, &pinning->vcpus);
		vcpus--;
	}
	must(sched_setaffinity(0, sizeof(rest), &rest));
	return true;
}

void pin_vcpu(void *pinning, unsigned int vcpu)
{
	const cpu_set_t *reserved = &((const struct pinning *)pinning)->vcpus;
	cpu_set_t own;

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, reserved) || vcpu--)
			continue;
		CPU_ZERO(&own);
		CPU_SET(cpu, &own);
		must(sched_setaffinity(0, sizeof(own), &own));
		return;
	}
}
