/* SPDX-License-Identifier: MIT */
/* Choosing words, and having the guest use them. */
#include "memory.h"
#include "steps/steps.h"

#define FEW 8U

struct words first_pages(uint64_t count)
{
	return (struct words){ vm.ram.start.value, page_bytes(0), count, 0 };
}

struct words spread_over(const struct ram *ram)
{
	struct words words = first_pages(FEW);

	if (ram->level)
		words.stride = (page_bytes(ram->level) - 1) / (FEW - 1) & -sizeof(uint64_t);
	return words;
}

struct words every_other(struct words words, uint64_t first)
{
	return (struct words){ word_address(words, first), 2 * words.stride, words.count / 2,
			       words.stamp };
}

struct slat_hva host_address(uint64_t gpa)
{
	return SLAT_HVA(RAM_HVA + (gpa - vm.ram.start.value));
}

uint64_t guest_write(size_t cpu, struct words *words)
{
	static uint64_t writes;

	words->stamp = ++writes << 52;
	vcpu_order(cpu, WRITE, *words);
	return vcpu_finish(cpu);
}

uint64_t guest_read(size_t cpu, struct words words)
{
	vcpu_order(cpu, READ, words);
	return vcpu_finish(cpu);
}

void cache_on_cpu_1(struct words *words)
{
	if (guest_write(1, words))
		expect_faults(guest_write(1, words), 0);
}
