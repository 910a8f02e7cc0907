/* SPDX-License-Identifier: MIT */
/* Host invalidation: pages move to other frames under a running guest. */
#include "memory.h"
#include "steps/steps.h"

void move_pages(const struct ram *ram)
{
	const struct slat_hva start = SLAT_HVA(RAM_HVA);
	struct words words = spread_over(ram);
	const uint64_t bytes = words.count * page_bytes(0);

	cache_on_cpu_1(&words);
	must(slat_vm_invalidate_begin(vm_agent(0), start, bytes));
	for (uint64_t i = 0; i < words.count; i++)
		memory_move(host_address(word_address(words, i)));

	/* Until the end call, CPU 1 faults again and again, and gets nowhere. */
	vcpu_order(1, READ, words);
	wait_until(vcpu_faults(1) > 2 * words.count || !vcpu_is_busy(1));
	require(vcpu_is_busy(1), "CPU 1 read pages that were being moved");
	must(slat_vm_invalidate_end(vm_agent(0), start, bytes));
	vcpu_finish(1);

	expect_level(words, 0);
	guest_write(0, &words);
	expect_in_host_memory(words);
}
