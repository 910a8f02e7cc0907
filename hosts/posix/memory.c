/* SPDX-License-Identifier: MIT */
/* Wrappers of posix_memalign(3), mmap(2) and the NUMA system calls. */
#include "memory.h"

#include <limits.h>
#include <numaif.h>
#include <slat/host.h>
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

/* The most that Linux can be built for. */
#define MAX_NODES 1024U
#define WORD_BITS (CHAR_BIT * sizeof(unsigned long))

struct node_mask {
	unsigned long words[MAX_NODES / WORD_BITS];
};

/* With no nodes to move to, move_pages(2) only reports. */
int slat_page_node(void *page)
{
	int node;

	return move_pages(0, 1, &page, NULL, &node, 0) || node < 0 ? SLAT_NO_NODE : node;
}

int slat_policy_node(void *page)
{
	int node = SLAT_NO_NODE, count = 0;
	struct node_mask mask = { { 0 } };

	if (get_mempolicy(NULL, mask.words, MAX_NODES + 1, page, MPOL_F_ADDR))
		return SLAT_NO_NODE;
	for (size_t i = 0; i < MAX_NODES / WORD_BITS; i++) {
		count += __builtin_popcountl(mask.words[i]);
		if (mask.words[i])
			node = (int)(i * WORD_BITS) + __builtin_ctzl(mask.words[i]);
	}
	return count == 1 ? node : SLAT_NO_NODE;
}

/* Not numa_tonode_memory(), which binds strictly, and prints when it fails. */
void slat_prefer_node(void *memory, size_t bytes, int node)
{
	struct node_mask mask = { { 0 } };

	if ((size_t)node >= MAX_NODES)
		return;
	mask.words[(size_t)node / WORD_BITS] = 1UL << (size_t)node % WORD_BITS;
	mbind(memory, bytes, MPOL_PREFERRED, mask.words, MAX_NODES + 1, 0);
}
