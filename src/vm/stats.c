/* SPDX-License-Identifier: MIT */
#include "config.h"
#include "vm/vm.h"

enum slat_result slat_vm_stats(struct slat_vm *vm, struct slat_vm_stats *stats)
{
	uint64_t sum[SLAT_EVENTS];
	struct slat_vm_stats all;

	slat_spin_lock(&vm->agents_lock, &vm->host);
	for (unsigned int event = 0; event < SLAT_EVENTS; event++)
		sum[event] = (uint64_t)vm->events[event];
	for (const struct slat_agent *agent = vm->agents; agent; agent = agent->next)
		for (unsigned int event = 0; event < SLAT_EVENTS; event++)
			sum[event] +=
				(uint64_t)__atomic_load_n(&agent->events[event], __ATOMIC_RELAXED);
	slat_spin_unlock(&vm->agents_lock);

	all = (struct slat_vm_stats){
		.faults = sum[SLAT_EVENT_FAULT],
		.fast_faults = sum[SLAT_EVENT_FAST_FAULT],
		.spurious_faults = sum[SLAT_EVENT_SPURIOUS_FAULT],
		.mmio_faults = sum[SLAT_EVENT_MMIO_FAULT],
		.retries = sum[SLAT_EVENT_RETRY],
		.invalidations = sum[SLAT_EVENT_INVALIDATION],
		.flushes = sum[SLAT_EVENT_FLUSH],
		.yields = sum[SLAT_EVENT_YIELD],
		.cached_tables = slat_group_count(&vm->caches),
		.counts = slat_tree_count(vm->tree),
	};
	return slat_stats_copy(stats, &all, sizeof(all));
}
