/* SPDX-License-Identifier: MIT */
/* Bringing pages in, for a fault or for the host. The static functions run under the lock. */
#include <errno.h>
#include <sys/mman.h>

#include "swap_state.h"

/* Unlocked. What a failed read left in memory is dropped, and no guest has it mapped. */
static enum slat_result read_page(const struct slat_swap_mapping *mapping, size_t index)
{
	const size_t bytes = mapping->vm->page_bytes;
	char *memory = slat_swap_memory(mapping, index);
	int cause = EBADMSG;

	if (slat_swap_file_read(mapping->vm->swap->file, slat_swap_offset(mapping, index), memory,
				bytes) != SLAT_OK)
		cause = errno;
	else if (slat_swap_checksum(memory, bytes) == mapping->pages[index].checksum)
		return SLAT_OK;
	madvise(memory, bytes, MADV_DONTNEED);
	errno = cause;
	return SLAT_SWAP_READ_FAILED;
}

/* The page's memory is already counted. */
static enum slat_result read_back(struct slat_swap_mapping *mapping, size_t index)
{
	struct slat_swap *swap = mapping->vm->swap;
	const size_t bytes = mapping->vm->page_bytes;
	enum slat_result result;

	mapping->pages[index].place = SLAT_SWAP_MOVING;
	swap->arriving++;
	pthread_mutex_unlock(&swap->lock);
	result = read_page(mapping, index);
	pthread_mutex_lock(&swap->lock);
	swap->arriving--;
	pthread_cond_broadcast(&swap->changed);

	if (result == SLAT_OK) {
		swap->stats.swapped_bytes -= bytes;
		swap->stats.loaded_bytes += bytes;
	} else {
		mapping->pages[index].place = SLAT_SWAP_IN_FILE;
		swap->stats.resident_bytes -= bytes;
		swap->stats.failed_reads++;
	}
	return result;
}

/* Makes one step towards having the page in memory, and may drop the lock for it. */
static enum slat_result swap_in_step(struct slat_swap_mapping *mapping, size_t index)
{
	struct slat_swap *swap = mapping->vm->swap;
	struct slat_swap_page *page = &mapping->pages[index];
	const size_t bytes = mapping->vm->page_bytes;
	enum slat_result result = SLAT_OK;

	if (page->place == SLAT_SWAP_MOVING) {
		pthread_cond_wait(&swap->changed, &swap->lock);
		return SLAT_OK;
	}
	if (swap->stats.resident_bytes + swap->held_back + bytes > swap->limit)
		return slat_swap_make_room(swap, page, bytes);

	swap->stats.resident_bytes += bytes;
	if (page->place == SLAT_SWAP_IN_FILE)
		result = read_back(mapping, index);
	if (result == SLAT_OK) {
		page->place = SLAT_SWAP_IN_MEMORY;
		slat_swap_note(mapping, index, SLAT_PAGE_ARRIVED);
		swap->evictable_sequence++;
	}
	return result;
}

static enum slat_result swap_in(struct slat_swap_mapping *mapping, size_t index)
{
	enum slat_result result = SLAT_OK;

	mapping->refcount++;
	while (result == SLAT_OK && mapping->pages[index].place != SLAT_SWAP_IN_MEMORY)
		result = swap_in_step(mapping, index);
	if (!--mapping->refcount && mapping->closing)
		pthread_cond_broadcast(&mapping->vm->swap->changed);
	return result;
}

/* The page may be evicted as soon as the lock is dropped: the fault then sees the invalidation. */
enum slat_result slat_swap_find_page(const struct slat_swap_vm *vm, struct slat_hva address,
				     unsigned int flags, uint64_t *page_bytes)
{
	struct slat_swap_mapping *mapping;
	enum slat_result result = SLAT_OK;

	pthread_mutex_lock(&vm->swap->lock);
	mapping = slat_swap_mapping_at(vm->swap, address.value);
	if (mapping) {
		const size_t index = slat_swap_index(mapping, address.value);

		*page_bytes = mapping->vm->page_bytes;
		/* An eviction would not unmap it from this VM. */
		if (mapping->vm != vm)
			result = SLAT_NO_HOST_PAGE;
		else if (!(flags & SLAT_FIND_NO_WAIT))
			result = swap_in(mapping, index);
		else if (mapping->pages[index].place != SLAT_SWAP_IN_MEMORY)
			result = SLAT_NOT_YET;
	}
	pthread_mutex_unlock(&vm->swap->lock);
	return result;
}

static enum slat_result pin_page(struct slat_swap_mapping *mapping, size_t index)
{
	enum slat_result result = swap_in(mapping, index);

	if (result != SLAT_OK)
		return result;
	if (mapping->pages[index].pins == SLAT_SWAP_MAX_PINS)
		return SLAT_IN_USE;
	if (!mapping->pages[index].pins++) {
		mapping->pinned_pages++;
		slat_swap_note(mapping, index, SLAT_PAGE_PINNED);
	}
	return SLAT_OK;
}

static void unpin_pages(struct slat_swap_mapping *mapping, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		if (--mapping->pages[i].pins)
			continue;
		mapping->pinned_pages--;
		slat_swap_note(mapping, i, SLAT_PAGE_UNPINNED);
		mapping->vm->swap->evictable_sequence++;
	}
}

static enum slat_result pin_range(struct slat_swap_mapping *mapping, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		enum slat_result result = pin_page(mapping, i);

		if (result != SLAT_OK) {
			unpin_pages(mapping, first, i);
			return result;
		}
	}
	return SLAT_OK;
}

static enum slat_result unpin_range(struct slat_swap_mapping *mapping, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (!mapping->pages[i].pins)
			return SLAT_NOT_PINNED;
	unpin_pages(mapping, first, end);
	return SLAT_OK;
}

typedef enum slat_result pin_change(struct slat_swap_mapping *mapping, size_t first, size_t end);

/* Unlocked. */
static enum slat_result change_pins(struct slat_posix *posix, const void *start, uint64_t bytes,
				    pin_change *change)
{
	struct slat_swap_mapping *mapping;
	enum slat_result result = slat_swap_lock_range(posix, start, bytes, &mapping);

	if (result != SLAT_OK)
		return result;
	result = change(mapping, slat_swap_index(mapping, (uintptr_t)start),
			slat_swap_index(mapping, (uintptr_t)start + bytes - 1) + 1);
	pthread_mutex_unlock(&mapping->vm->swap->lock);
	return result;
}

enum slat_result slat_swap_pin(struct slat_posix *posix, const void *start, uint64_t bytes)
{
	return change_pins(posix, start, bytes, pin_range);
}

enum slat_result slat_swap_unpin(struct slat_posix *posix, const void *start, uint64_t bytes)
{
	return change_pins(posix, start, bytes, unpin_range);
}
