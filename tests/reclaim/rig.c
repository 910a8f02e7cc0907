/* SPDX-License-Identifier: MIT */
#include "rig.h"

struct slat_reclaim *reclaim;
size_t allocated_bytes, allocations_left = SIZE_MAX;

static void *alloc(void *context, size_t bytes)
{
	void *memory;

	(void)context;
	if (!allocations_left)
		return NULL;
	allocations_left--;
	allocated_bytes += bytes;
	assert_int_equal(posix_memalign(&memory, 64, bytes), 0);
	return memset(memory, 0xa5, bytes);
}

static void give_back(void *context, void *memory, size_t bytes)
{
	(void)context;
	allocated_bytes -= bytes;
	free(memory);
}

const struct slat_reclaim_config rig_config = { sizeof(rig_config), NULL, alloc, give_back };

void start_reclaimer(void)
{
	assert_ok(slat_reclaim_create(&rig_config, &reclaim));
}

void stop_reclaimer(void)
{
	assert_ok(slat_reclaim_destroy(reclaim));
	assert_int_equal(allocated_bytes, 0);
}

static enum slat_result bring_in(void *context, struct slat_hva address, unsigned int flags,
				 struct slat_host_page *page)
{
	const struct tenant *tenant = context;
	const uint64_t bytes = page->bytes ? page->bytes : 1;

	(void)flags;
	return slat_reclaim_note(tenant->area, SLAT_HVA(address.value & ~(bytes - 1)), bytes,
				 SLAT_PAGE_ARRIVED);
}

void count_questions(void *context, struct slat_agent *agent, struct slat_hva start, uint64_t bytes,
		     unsigned int flags, struct slat_aging *aging)
{
	((struct tenant *)context)->questions++;
	assert_ok(slat_vm_age_host(agent, start, bytes, flags, aging));
}

void use_everything_first(void *context, struct slat_agent *agent, struct slat_hva start,
			  uint64_t bytes, unsigned int flags, struct slat_aging *aging)
{
	use(context, 0, ((struct tenant *)context)->pages);
	count_questions(context, agent, start, bytes, flags, aging);
}

void start_mixed_tenant(struct tenant *tenant, size_t pages, uint64_t page_bytes,
			uint64_t leaf_bytes, slat_reclaim_ager *age)
{
	const struct slat_posix_config posix = { .size = sizeof(posix),
						 .format = arch_format(),
						 .page_bytes = leaf_bytes,
						 .context = tenant,
						 .find_page = bring_in };
	const struct slat_reclaim_vm_config vm = { sizeof(vm), 0, age, tenant };
	struct slat_area_config area = {
		sizeof(area), { 0 }, pages * page_bytes, page_bytes, tenant
	};

	*tenant = (struct tenant){ .page_bytes = page_bytes, .pages = pages };
	tenant->mapping = map_memory(area.bytes + page_bytes);
	tenant->hva = ((uintptr_t)tenant->mapping + page_bytes - 1) & ~(page_bytes - 1);
	area.start = hva_of(tenant, 0);
	assert_ok(slat_posix_create(&posix, &tenant->posix));
	assert_ok(slat_posix_attach(tenant->posix, &tenant->thread));
	assert_ok(slat_vcpu_create(tenant->posix, NULL, &tenant->vcpu));
	add_slot(slat_posix_agent(tenant->thread), SLAT_RANGE(0, area.bytes), tenant->hva, 0);
	assert_ok(slat_reclaim_add_vm(reclaim, slat_posix_agent(tenant->thread), &vm, &tenant->vm));
	assert_ok(slat_reclaim_add_area(tenant->vm, &area, &tenant->area));
}

void start_tenant(struct tenant *tenant, size_t pages)
{
	start_mixed_tenant(tenant, pages, span(0), 0, NULL);
}

void stop_tenant(struct tenant *tenant)
{
	assert_ok(slat_reclaim_remove_area(tenant->area));
	assert_ok(slat_reclaim_remove_vm(tenant->vm));
	expect_valid(slat_posix_agent(tenant->thread));
	slat_vcpu_destroy(tenant->vcpu);
	slat_posix_detach(tenant->thread);
	assert_ok(slat_posix_destroy(tenant->posix));
	unmap_memory(tenant->mapping, (tenant->pages + 1) * tenant->page_bytes);
}

/* Pinning marks the leaf as an access does, and spares the kernel a fault of its own. */
void read_gpa(const struct tenant *tenant, uint64_t gpa)
{
	void *byte;

	assert_ok(slat_vcpu_pin(tenant->vcpu, SLAT_GPA(gpa), SLAT_READ, &byte));
	slat_vcpu_unpin(tenant->vcpu);
}

void use(const struct tenant *tenant, size_t first, size_t count)
{
	for (size_t page = first; page < first + count; page++)
		read_gpa(tenant, page * tenant->page_bytes);
}

void note(const struct tenant *tenant, size_t first, size_t count, enum slat_page_event event)
{
	assert_ok(slat_reclaim_note(tenant->area, hva_of(tenant, first), count * tenant->page_bytes,
				    event));
}

void next_generation(void)
{
	assert_ok(slat_reclaim_age(reclaim, 0));
}

uint64_t evict(uint64_t bytes)
{
	struct slat_victim victims[16];
	uint64_t gone = 0;

	for (size_t count = 1; gone < bytes && count;) {
		count = slat_reclaim_pick(reclaim, bytes - gone, victims, COUNT_OF(victims));
		for (const struct slat_victim *victim = victims; victim < victims + count;
		     victim++) {
			const struct tenant *tenant = victim->context;
			struct slat_agent *agent = slat_posix_agent(tenant->thread);

			assert_ok(slat_vm_invalidate_begin(agent, victim->start, victim->bytes));
			assert_ok(slat_reclaim_note(victim->area, victim->start, victim->bytes,
						    SLAT_PAGE_EVICTED));
			assert_ok(slat_vm_invalidate_end(agent, victim->start, victim->bytes));
			gone += victim->bytes;
		}
	}
	return gone;
}

unsigned int age_of(const struct tenant *tenant, size_t page)
{
	uint8_t age;

	assert_ok(slat_reclaim_ages(tenant->area, hva_of(tenant, page), 1, &age));
	return age;
}

size_t count_evicted(const struct tenant *tenant, size_t first, size_t count)
{
	size_t evicted = 0;

	for (size_t page = first; page < first + count; page++)
		evicted += age_of(tenant, page) == SLAT_AGE_EVICTED;
	return evicted;
}

struct slat_reclaim_stats stats_of(const struct tenant *tenant)
{
	struct slat_reclaim_stats stats = { .size = sizeof(stats) };

	assert_ok(slat_reclaim_stats(tenant->vm, &stats));
	return stats;
}
