/* SPDX-License-Identifier: MIT */
/* Memory that can be swapped: mapping it, finding it, and unmapping it. */
#include <stdlib.h>
#include <sys/mman.h>

#include "state.h"
#include "swap_state.h"

struct slat_swap_mapping *slat_swap_mapping_at(const struct slat_swap *swap, uint64_t address)
{
	struct slat_swap_mapping *mapping = swap->mappings;

	while (mapping &&
	       (mapping->closing || address - (uintptr_t)mapping->memory >= mapping->bytes))
		mapping = mapping->next;
	return mapping;
}

enum slat_result slat_swap_lock_range(const struct slat_posix *posix, const void *start,
				      uint64_t bytes, struct slat_swap_mapping **mapping)
{
	const struct slat_swap_vm *vm = posix->swap;
	struct slat_swap_mapping *found;

	if (!vm)
		return SLAT_NO_SWAP;
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	pthread_mutex_lock(&vm->swap->lock);
	found = slat_swap_mapping_at(vm->swap, (uintptr_t)start);
	if (!found || found->vm != vm ||
	    bytes > (uintptr_t)found->memory + found->bytes - (uintptr_t)start) {
		pthread_mutex_unlock(&vm->swap->lock);
		return SLAT_OUTSIDE_AREA;
	}
	*mapping = found;
	return SLAT_OK;
}

/* The kernel's pages should be no larger than ours, or one fault would bring in many. */
static char *map_pages(size_t bytes, size_t page_bytes)
{
	char *memory = slat_map_aligned(bytes, page_bytes, MAP_NORESERVE);

	if (memory)
		madvise(memory, bytes, page_bytes >= (2U << 20) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return memory;
}

/* In the first gap of the file that is large enough. */
static void insert(struct slat_swap *swap, struct slat_swap_mapping *mapping)
{
	struct slat_swap_mapping **link = &swap->mappings;

	pthread_mutex_lock(&swap->lock);
	for (; *link && (*link)->offset - mapping->offset < mapping->bytes; link = &(*link)->next)
		mapping->offset = (*link)->offset + (*link)->bytes;
	mapping->next = *link;
	*link = mapping;
	pthread_mutex_unlock(&swap->lock);
}

static enum slat_result add_mapping(struct slat_swap_vm *vm, char *memory, size_t bytes)
{
	struct slat_swap_mapping *mapping = slat_posix_alloc(
		sizeof(*mapping) + bytes / vm->page_bytes * sizeof(mapping->pages[0]));
	const struct slat_area_config area = {
		.size = sizeof(area),
		.start = SLAT_HVA((uintptr_t)memory),
		.bytes = bytes,
		.page_bytes = vm->page_bytes,
		.context = mapping,
	};
	enum slat_result result;

	if (!mapping)
		return SLAT_NO_MEMORY;
	mapping->vm = vm;
	mapping->memory = memory;
	mapping->bytes = bytes;
	pthread_mutex_lock(&vm->swap->reclaim_lock);
	result = slat_reclaim_add_area(vm->member, &area, &mapping->area);
	pthread_mutex_unlock(&vm->swap->reclaim_lock);
	if (result == SLAT_OK)
		insert(vm->swap, mapping);
	else
		free(mapping);
	return result;
}

enum slat_result slat_swap_map(struct slat_posix *posix, uint64_t bytes, void **memory)
{
	struct slat_swap_vm *vm = posix->swap;
	enum slat_result result;
	char *made;

	if (!vm)
		return SLAT_NO_SWAP;
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	if (bytes % vm->page_bytes)
		return SLAT_MISALIGNED;
	made = map_pages(bytes, vm->page_bytes);
	if (!made)
		return SLAT_NO_MEMORY;
	result = add_mapping(vm, made, bytes);
	if (result == SLAT_OK)
		*memory = made;
	else
		munmap(made, bytes);
	return result;
}

/* The mapping has no references left, and reclaim_lock keeps its pages from being evicted. */
static void remove_mapping(struct slat_swap *swap, struct slat_swap_mapping *mapping)
{
	const size_t page_bytes = mapping->vm->page_bytes;
	uint64_t bytes_in[SLAT_SWAP_MOVING + 1] = { 0 };
	struct slat_swap_mapping **link;

	pthread_mutex_lock(&swap->reclaim_lock);
	slat_cannot_fail(slat_reclaim_remove_area(mapping->area));
	for (size_t i = 0; i < mapping->bytes / page_bytes; i++)
		bytes_in[mapping->pages[i].place] += page_bytes;
	munmap(mapping->memory, mapping->bytes);
	/* Punch the hole before another mapping can get this part of the file. */
	slat_swap_file_discard(swap->file, mapping->offset, mapping->bytes);

	pthread_mutex_lock(&swap->lock);
	for (link = &swap->mappings; *link != mapping; link = &(*link)->next)
		;
	*link = mapping->next;
	swap->stats.resident_bytes -= bytes_in[SLAT_SWAP_IN_MEMORY];
	swap->stats.swapped_bytes -= bytes_in[SLAT_SWAP_IN_FILE];
	pthread_mutex_unlock(&swap->lock);
	pthread_mutex_unlock(&swap->reclaim_lock);
	free(mapping);
}

enum slat_result slat_swap_unmap(struct slat_posix *posix, void *memory)
{
	struct slat_swap_mapping *mapping;
	struct slat_swap *swap;
	enum slat_result result = slat_swap_lock_range(posix, memory, 1, &mapping);

	if (result != SLAT_OK)
		return result;
	swap = mapping->vm->swap;
	if (memory != mapping->memory)
		result = SLAT_OUTSIDE_AREA;
	else if (mapping->pinned_pages)
		result = SLAT_IN_USE;

	/* A fault that began before its slot was deleted may still be bringing a page in. */
	mapping->closing = result == SLAT_OK;
	while (mapping->closing && mapping->refcount)
		pthread_cond_wait(&swap->changed, &swap->lock);
	pthread_mutex_unlock(&swap->lock);

	if (result == SLAT_OK)
		remove_mapping(swap, mapping);
	return result;
}

enum slat_result slat_swap_ages(struct slat_posix *posix, const void *start, uint64_t bytes,
				uint8_t *ages)
{
	struct slat_swap_mapping *mapping;
	enum slat_result result = slat_swap_lock_range(posix, start, bytes, &mapping);

	if (result != SLAT_OK)
		return result;
	pthread_mutex_unlock(&mapping->vm->swap->lock);
	return slat_reclaim_ages(mapping->area, SLAT_HVA((uintptr_t)start), bytes, ages);
}
