// SPDX-License-Identifier: MIT
#include "memory.h"

#include <linux/mman.h>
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
		err(1, "cannot map %zu KiB%s", size >> 10,
		    flags & MAP_HUGETLB ? " of hugetlb" : "");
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

/* Shared, because a private mapping would come out of memory_invalidate() write-protected. */
static void *map_hugetlb(size_t size, int page_size_flag)
{
	return map_anonymous(NULL, size, READ_WRITE,
			     MAP_SHARED | MAP_POPULATE | MAP_HUGETLB | page_size_flag);
}

void *memory_map(size_t size, enum backing backing)
{
	void *memory;

	if (backing == BACKING_HUGETLB_2M)
		return map_hugetlb(size, MAP_HUGE_2MB);
	if (backing == BACKING_HUGETLB_1G)
		return map_hugetlb(size, MAP_HUGE_1GB);

	memory = map_aligned(size);
	if (backing == BACKING_SMALL) {
		must(madvise(memory, size, MADV_NOHUGEPAGE));
		return memory;
	}
	must(madvise(memory, size, MADV_HUGEPAGE));
	must(madvise(memory, size, MADV_POPULATE_WRITE));
	if (memory_smaps_bytes(memory, "AnonHugePages:") != size)
		fail("the host did not give %zu KiB of transparent huge pages", size >> 10);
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
