/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include "runtime/console.h"
#include "runtime/string.h"
#include "runtime/sync.h"
#include "vm.h"

#define RUBBISH 0xa5

static uintptr_t memory_end;

static struct {
	struct lock lock;
	unsigned int level;
	/* Each movable page is in a frame, or else in its place in the swap space. */
	char *frames[MOVABLE_PAGES];
	char *next_frame;
	struct slat_area *area;
} ram;

void memory_init(uint64_t bytes)
{
	require(bytes >= 128 * MIB && bytes <= 2 * GIB, "memory-mib must be from 128 to 2048");
	memory_end = (uintptr_t)ram_start + bytes;
}

static uintptr_t first_page_of(unsigned int level)
{
	return align_up((uintptr_t)spare_end, page_bytes(level));
}

bool memory_has_a_page_of(unsigned int level)
{
	return first_page_of(level) + page_bytes(level) <= memory_end;
}

static char *physical(uint64_t offset)
{
	const uintptr_t address = first_page_of(ram.level) + offset;

	return (address | (page_bytes(ram.level) - 1)) < memory_end ? (char *)address : NULL;
}

void memory_reset(unsigned int level)
{
	memset(&ram, 0, sizeof(ram));
	ram.level = level;
	ram.next_frame = physical(MOVABLE_PAGES * page_bytes(0));
}

static char **frame_of(struct slat_hva address)
{
	const uint64_t page = (address.value - RAM_HVA) / page_bytes(0);

	return page < MOVABLE_PAGES ? &ram.frames[page] : NULL;
}

static char *place_in_swap(struct slat_hva page)
{
	return physical(page.value - RAM_HVA);
}

void *memory_at(struct slat_hva address)
{
	char **frame = frame_of(address);

	if (ram.level)
		return physical(address.value - RAM_HVA);
	return frame && *frame ? *frame + address.value % page_bytes(0) : NULL;
}

/* No frame is used twice, so a stale translation never finds good data. */
static char *new_frame(void)
{
	ram.next_frame += page_bytes(0);
	return ram.next_frame;
}

static char *move_contents(char *to, char *from)
{
	memcpy(to, from, page_bytes(0));
	memset(from, RUBBISH, page_bytes(0));
	return to;
}

void memory_move(struct slat_hva page)
{
	lock(&ram.lock);
	*frame_of(page) = move_contents(new_frame(), *frame_of(page));
	unlock(&ram.lock);
}

void memory_swap_out(struct slat_hva page)
{
	lock(&ram.lock);
	move_contents(place_in_swap(page), *frame_of(page));
	*frame_of(page) = NULL;
	unlock(&ram.lock);
}

static void swap_in(struct slat_hva page)
{
	*frame_of(page) = move_contents(new_frame(), place_in_swap(page));
	if (ram.area)
		must(slat_reclaim_note(ram.area, page, page_bytes(0), SLAT_PAGE_ARRIVED));
}

void memory_tell(struct slat_area *area)
{
	lock(&ram.lock);
	ram.area = area;
	unlock(&ram.lock);
}

enum slat_result memory_find_page(struct slat_hva address, unsigned int flags,
				  struct slat_host_page *page)
{
	page->writable = true;
	if (address.value < RAM_HVA) {
		page->hpa = SLAT_HPA(address.value);
		return SLAT_OK;
	}
	if (ram.level ? !memory_at(address) : !frame_of(address))
		return SLAT_NO_HOST_PAGE;

	lock(&ram.lock);
	if (!memory_at(address) && !(flags & SLAT_FIND_NO_WAIT))
		swap_in(address);
	page->hpa = SLAT_HPA((uintptr_t)memory_at(address));
	page->bytes = page_bytes(ram.level);
	unlock(&ram.lock);
	return page->hpa.value ? SLAT_OK : SLAT_NOT_YET;
}
