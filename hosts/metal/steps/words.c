/* SPDX-License-Identifier: MIT */
/* What the steps share. */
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

void expect_faults(uint64_t faults, uint64_t expected)
{
	require(faults == expected, "the guest faulted %lu times, not %lu", faults, expected);
}

void expect_level(struct words words, unsigned int level)
{
	for (uint64_t i = 0; i < words.count; i++) {
		const uint64_t gpa = word_address(words, i);
		struct slat_translation found;

		slat_block_enter(vm.block, 0, SLAT_LOCKLESS);
		must(slat_lookup(vm_tree(), SLAT_GPA(gpa), &found));
		slat_block_leave(vm.block, 0);
		require(found.level == level, "0x%lx is mapped at level %u, not %u", gpa,
			found.level, level);
		require(found.hpa.value == (uintptr_t)memory_at(host_address(gpa)),
			"0x%lx is mapped to the wrong address, 0x%lx", gpa, found.hpa.value);
	}
}

void expect_in_host_memory(struct words words)
{
	for (uint64_t i = 0; i < words.count; i++) {
		const uint64_t gpa = word_address(words, i);
		const uint64_t *word = memory_at(host_address(gpa));

		require(word && *word == gpa + words.stamp, "the write to 0x%lx went astray", gpa);
	}
}

void expect_pages(const char *what, const uint64_t *bitmap, uint64_t pages, struct words words)
{
	uint64_t bits = 0;

	for (uint64_t i = 0; i < words.count; i++) {
		const uint64_t page = (word_address(words, i) - vm.ram.start.value) / page_bytes(0);

		require(bitmap[page / 64] >> page % 64 & 1, "%s misses page %lu", what, page);
	}
	for (uint64_t word = 0; word * 64 < pages; word++)
		for (uint64_t left = bitmap[word]; left; left &= left - 1)
			bits++;
	require(bits == words.count, "%s has %lu pages, not %lu", what, bits, words.count);
}
