/* SPDX-License-Identifier: MIT */
/* Making and destroying a reclaimer, and adding and removing its VMs and areas. */
#include "reclaim/reclaim.h"

#include "config.h"
#include "vm/state.h"

static void *alloc_zeroed(const struct slat_reclaim_config *config, size_t bytes)
{
	void *memory = config->alloc(config->context, bytes);

	return memory ? __builtin_memset(memory, 0, bytes) : NULL;
}

static void free_memory(const struct slat_reclaim *reclaim, void *memory, size_t bytes)
{
	reclaim->config.free(reclaim->config.context, memory, bytes);
}

enum slat_result slat_reclaim_create(const struct slat_reclaim_config *config,
				     struct slat_reclaim **reclaim)
{
	struct slat_reclaim_config copy;
	struct slat_reclaim *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result != SLAT_OK)
		return result;
	if (!copy.alloc || !copy.free)
		return SLAT_BAD_HOST;
	made = alloc_zeroed(&copy, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	made->config = copy;
	made->generation = SLAT_FIRST_GENERATION;
	*reclaim = made;
	return SLAT_OK;
}

enum slat_result slat_reclaim_destroy(struct slat_reclaim *reclaim)
{
	if (!reclaim)
		return SLAT_OK;
	if (reclaim->vm_count)
		return SLAT_IN_USE;
	free_memory(reclaim, reclaim, sizeof(*reclaim));
	return SLAT_OK;
}

enum slat_result slat_reclaim_add_vm(struct slat_reclaim *reclaim, struct slat_agent *agent,
				     const struct slat_reclaim_vm_config *config,
				     struct slat_reclaim_vm **vm)
{
	struct slat_reclaim_vm_config copy;
	struct slat_reclaim_vm *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result != SLAT_OK)
		return result;
	made = alloc_zeroed(&reclaim->config, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	made->reclaim = reclaim;
	made->agent = agent;
	made->config = copy;
	made->base_shift = slat_vm_format(agent->vm)->shift[0];
	reclaim->vm_count++;
	*vm = made;
	return SLAT_OK;
}

enum slat_result slat_reclaim_remove_vm(struct slat_reclaim_vm *vm)
{
	if (!vm)
		return SLAT_OK;
	if (vm->area_count)
		return SLAT_IN_USE;
	vm->reclaim->vm_count--;
	free_memory(vm->reclaim, vm, sizeof(*vm));
	return SLAT_OK;
}

void slat_reclaim_set_minimum(struct slat_reclaim_vm *vm, uint64_t minimum)
{
	vm->config.minimum = minimum;
	slat_sweep_restart(vm->reclaim);
}

static size_t page_count(const struct slat_area *area)
{
	return (area->end - area->start) >> area->page_shift;
}

/* The tables and then the pages follow the area in one allocation. */
static size_t area_bytes(const struct slat_area *area)
{
	return sizeof(*area) + area->table_count * sizeof(*area->tables) +
	       page_count(area) * sizeof(*area->pages);
}

static enum slat_result plan_area(struct slat_reclaim_vm *vm, const struct slat_area_config *config,
				  struct slat_area *area)
{
	const struct slat_format *format = slat_vm_format(vm->agent->vm);
	const uint64_t page_bytes = config->page_bytes ? config->page_bytes : slat_span(format, 0);
	enum slat_result result = slat_check_hva_range(vm->agent->vm, config->start, config->bytes);

	if (result != SLAT_OK)
		return result;
	if (page_bytes < slat_span(format, 0) ||
	    ((page_bytes | config->start.value | config->bytes) & (page_bytes - 1)))
		return SLAT_MISALIGNED;

	*area = (struct slat_area){
		.vm = vm,
		.context = config->context,
		.start = config->start.value,
		.end = config->start.value + config->bytes,
		.page_shift = slat_first_bit(page_bytes),
	};
	area->table_shift = (unsigned int)slat_max(
		area->page_shift, slat_min(format->shift[1], vm->base_shift + SLAT_BATCH_SHIFT));
	area->table_count =
		((area->end - 1) >> area->table_shift) - (area->start >> area->table_shift) + 1;

	for (const struct slat_area *other = vm->reclaim->areas; other; other = other->next)
		if (other->vm == vm && other->start < area->end && area->start < other->end)
			return SLAT_AREAS_OVERLAP;
	return SLAT_OK;
}

enum slat_result slat_reclaim_add_area(struct slat_reclaim_vm *vm,
				       const struct slat_area_config *config,
				       struct slat_area **area)
{
	struct slat_reclaim *reclaim = vm->reclaim;
	struct slat_area_config copy;
	struct slat_area plan, *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result == SLAT_OK)
		result = plan_area(vm, &copy, &plan);
	if (result != SLAT_OK)
		return result;
	made = alloc_zeroed(&reclaim->config, area_bytes(&plan));
	if (!made)
		return SLAT_NO_MEMORY;

	*made = plan;
	made->tables = (struct slat_area_table *)(made + 1);
	made->pages = (uint32_t *)(made->tables + made->table_count);
	made->next = reclaim->areas;
	reclaim->areas = made;
	reclaim->table_count += made->table_count;
	vm->area_count++;
	slat_sweep_restart(reclaim);
	*area = made;
	return SLAT_OK;
}

enum slat_result slat_reclaim_remove_area(struct slat_area *area)
{
	struct slat_reclaim *reclaim;
	struct slat_area **link;
	uint64_t resident = 0;

	if (!area)
		return SLAT_OK;
	for (size_t i = 0; i < page_count(area); i++) {
		enum slat_page_state state = slat_page_state(slat_page_read(&area->pages[i]));

		if (state == SLAT_VICTIM)
			return SLAT_IN_USE;
		resident += state == SLAT_RESIDENT;
	}
	__atomic_fetch_sub(&area->vm->resident_bytes, (int64_t)(resident << area->page_shift),
			   __ATOMIC_RELAXED);
	area->vm->area_count--;

	reclaim = area->vm->reclaim;
	for (link = &reclaim->areas; *link != area; link = &(*link)->next)
		;
	*link = area->next;
	reclaim->table_count -= area->table_count;
	if (reclaim->sweep.area == area)
		reclaim->sweep.area = NULL;
	slat_sweep_restart(reclaim);
	free_memory(reclaim, area, area_bytes(area));
	return SLAT_OK;
}
