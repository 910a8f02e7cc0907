// SPDX-License-Identifier: MIT
#include "workloads.h"

GUEST_INLINE uint64_t load_word(void *vcpu, uint64_t gpa)
{
	(void)vcpu;
	return *(volatile uint64_t *)gpa;
}

GUEST_INLINE void store_word(void *vcpu, uint64_t gpa, uint64_t value)
{
	(void)vcpu;
	*(volatile uint64_t *)gpa = value;
}

GUEST_ROUTINE void guest_fill(uint64_t gpa)
{
	job_fill((struct job *)gpa, NULL);
}

GUEST_ROUTINE void guest_work(uint64_t gpa)
{
	job_work((struct job *)gpa, NULL);
}
