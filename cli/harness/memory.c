// SPDX-License-Identifier: MIT
#include "memory.h"

#include <linux/mman.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fail.h"
#include "paging.h"
#include "sysfs.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static void *map_anonymous(void *address, size_t size, int protection, int flags)
{
	void *memory = mmap(address, size, protection, flags | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail("cannot map %zu KiB: %m; %s", size >> 10,
		     flags & MAP_HUGETLB ? "add huge pages to the pool in /sys/kernel/mm/hugepages"
					 : "ask for less, or raise 'ulimit -v'");
	return memory;
}

/* What is trimmed off leaves a gap on both sides, so Linux does not join this to a neighbour. */
static void *map_aligned(size_t size)
{
	size_t reserved = size + 2 * SIZE_2M;
	void *space = map_anonymous(NULL, reserved, PROT_NONE, MAP_PRIVATE);
	uintptr_t start = ((uintptr_t)space + SIZE_2M) & ~(SIZE_2M - 1);
	uintptr_t end = start + size;

	must(munmap(space, start - (uintptr_t)space));
	must(munmap((void *)end, (uintptr_t)space + reserved - end));
	must(mprotect((void *)start, size, READ_WRITE));
	return (void *)start;
}

static void populate(void *memory, size_t size)
{
	if (madvise(memory, size, MADV_POPULATE_WRITE))
		fail("the host cannot give %zu KiB: %m; free some memory, or ask for less",
		     size >> 10);
}

/* A kernel without transparent huge pages refuses the advice, and has no need of it. */
static void keep_small(void *memory, size_t size)
{
	madvise(memory, size, MADV_NOHUGEPAGE);
}

void *memory_map_pages(size_t size, size_t page_size, int sharing)
{
	int hugetlb = MAP_HUGETLB | __builtin_ctzl(page_size) << MAP_HUGE_SHIFT;
	bool small = page_size == SIZE_4K;
	void *memory = map_anonymous(NULL, size, READ_WRITE, sharing | (small ? 0 : hugetlb));

	if (small)
		keep_small(memory, size);
	populate(memory, size);
	return memory;
}

void *memory_map(size_t size, enum backing backing)
{
	void *memory;

	/* Shared, because a private mapping can come out of memory_invalidate() write-protected. */
	if (backing == BACKING_HUGETLB_2M)
		return memory_map_pages(size, SIZE_2M, MAP_SHARED);
	if (backing == BACKING_HUGETLB_1G)
		return memory_map_pages(size, SIZE_1G, MAP_SHARED);

	memory = map_aligned(size);
	if (backing == BACKING_SMALL) {
		keep_small(memory, size);
		return memory;
	}
	must(madvise(memory, size, MADV_HUGEPAGE));
	populate(memory, size);
	if (memory_smaps_bytes(memory, "AnonHugePages:") != size)
		fail("the host did not give %zu KiB of transparent huge pages; as root, run 'echo 1 > /proc/sys/vm/compact_memory', or use hugetlb pages",
		     size >> 10);
	return memory;
}

void memory_unmap(void *memory, size_t size)
{
	must(munmap(memory, size));
}

/* Any change of protection invalidates. This one cannot make a running guest's access fail. */
void memory_invalidate(void *start, size_t size)
{
	must(mprotect(start, size, READ_WRITE | PROT_EXEC));
	must(mprotect(start, size, READ_WRITE));
}

uint64_t memory_smaps_bytes(const void *memory, const char *field)
{
	char section[32];

	snprintf(section, sizeof(section), "%08lx-", (uintptr_t)memory);
	return sysfs_read_number_in("/proc/self/smaps", section, field) << 10;
}
