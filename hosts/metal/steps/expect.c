/* SPDX-License-Identifier: MIT */
/* The checks that the steps share. */
#include "memory.h"
#include "steps/steps.h"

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
