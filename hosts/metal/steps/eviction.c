/* SPDX-License-Identifier: MIT */
/* Eviction: slat picks the cold pages, and the host swaps them out. */
#include "memory.h"
#include "steps/steps.h"

#define GENERATIONS 3U

struct reclaimer {
	struct slat_reclaim *reclaim;
	struct slat_reclaim_vm *vm;
	struct slat_area *area;
};

static void *take(void *context, size_t bytes)
{
	return spare_take(bytes, 64);
}

static void keep(void *context, void *memory, size_t bytes)
{
}

static struct reclaimer start_reclaimer(void)
{
	const struct slat_reclaim_config config = { sizeof(config), .alloc = take, .free = keep };
	const struct slat_reclaim_vm_config vm_config = { .size = sizeof(vm_config) };
	const struct slat_area_config area_config = {
		.size = sizeof(area_config),
		.start = SLAT_HVA(RAM_HVA),
		.bytes = MOVABLE_PAGES * page_bytes(0),
	};
	struct reclaimer made;

	must(slat_reclaim_create(&config, &made.reclaim));
	must(slat_reclaim_add_vm(made.reclaim, vm_agent(0), &vm_config, &made.vm));
	must(slat_reclaim_add_area(made.vm, &area_config, &made.area));
	memory_tell(made.area);
	return made;
}

static void stop_reclaimer(struct reclaimer reclaimer)
{
	memory_tell(NULL);
	must(slat_reclaim_remove_area(reclaimer.area));
	must(slat_reclaim_remove_vm(reclaimer.vm));
	must(slat_reclaim_destroy(reclaimer.reclaim));
}

static void evict(const struct slat_victim *victim)
{
	must(slat_vm_invalidate_begin(vm_agent(0), victim->start, victim->bytes));
	for (uint64_t done = 0; done < victim->bytes; done += page_bytes(0))
		memory_swap_out(SLAT_HVA(victim->start.value + done));
	must(slat_reclaim_note(victim->area, victim->start, victim->bytes, SLAT_PAGE_EVICTED));
	must(slat_vm_invalidate_end(vm_agent(0), victim->start, victim->bytes));
}

static void expect_refaults(struct reclaimer reclaimer, uint64_t pages)
{
	struct slat_reclaim_stats stats = { .size = sizeof(stats) };

	must(slat_reclaim_stats(reclaimer.vm, &stats));
	require(stats.evictions == pages && stats.refaults == pages,
		"%lu pages were evicted and %lu came back, not %lu", stats.evictions,
		stats.refaults, pages);
}

void evict_cold_pages(const struct ram *ram)
{
	const struct reclaimer reclaimer = start_reclaimer();
	struct words hot = every_other(first_pages(MOVABLE_PAGES), 0);
	struct words cold = every_other(first_pages(MOVABLE_PAGES), 1);
	struct slat_victim victims[MOVABLE_PAGES];
	size_t count;

	guest_write(0, &cold);
	for (unsigned int i = 0; i < GENERATIONS; i++) {
		must(slat_reclaim_age(reclaimer.reclaim, SLAT_RECLAIM_EVERYWHERE));
		guest_write(1, &hot);
	}
	count = slat_reclaim_pick(reclaimer.reclaim, cold.count * page_bytes(0), victims,
				  MOVABLE_PAGES);

	/* Victims stay mapped until they are invalidated, so a late write must survive too. */
	cache_on_cpu_1(&cold);
	for (size_t i = 0; i < count; i++)
		evict(&victims[i]);

	expect_in_host_memory(hot);
	expect_faults(guest_read(1, cold), cold.count);
	expect_refaults(reclaimer, cold.count);
	stop_reclaimer(reclaimer);
}
