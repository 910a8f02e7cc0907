/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *slat_posix_alloc(size_t bytes)
{
	void *memory;

	return posix_memalign(&memory, SLAT_CACHE_LINE, bytes) ? NULL : memset(memory, 0, bytes);
}

void *slat_posix_alloc_handle(void *context, size_t bytes)
{
	void *memory;

	(void)context;
	return posix_memalign(&memory, SLAT_CACHE_LINE, bytes) ? NULL : memory;
}

void slat_posix_free_handle(void *context, void *memory, size_t bytes)
{
	(void)context;
	(void)bytes;
	free(memory);
}

void *slat_map_aligned(size_t bytes, size_t alignment, int flags)
{
	char *area;
	size_t lead;

	if (bytes > SIZE_MAX - alignment)
		return NULL;
	area = mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (area == MAP_FAILED)
		return NULL;
	lead = -(uintptr_t)area % alignment;
	if (lead)
		munmap(area, lead);
	munmap(area + lead + bytes, alignment - lead);
	return area + lead;
}

void slat_discard_pages(void *memory, size_t bytes)
{
	uintptr_t page = (uintptr_t)getpagesize();
	uintptr_t start = ((uintptr_t)memory + page - 1) & ~(page - 1);
	uintptr_t end = ((uintptr_t)memory + bytes) & ~(page - 1);

	if (start < end)
		madvise((void *)start, end - start, MADV_DONTNEED);
}
