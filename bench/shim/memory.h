/* SPDX-License-Identifier: MIT */
/* The host's memory: one arena with a direct map, from which every side gets pages and objects. */
#ifndef BENCH_SHIM_MEMORY_H
#define BENCH_SHIM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)
#define CACHE_LINE 64

/* The arena's first host-physical address. */
#define ARENA_START (1UL << 30)

struct kmem_cache;

/* A cache line each, as in Linux. */
struct page {
	unsigned long private;
	struct page *next_free;
	struct kmem_cache *slab;
} __attribute__((aligned(CACHE_LINE)));

/* Pointer = host-physical address + direct_map_offset. */
extern uintptr_t direct_map_offset;
/* Where the page array would start if it covered frame 0. */
extern uintptr_t page_array_base;

static inline struct page *pfn_to_page(uint64_t frame)
{
	return (struct page *)(page_array_base + frame * sizeof(struct page));
}

static inline struct page *virt_to_page(const void *pointer)
{
	return pfn_to_page(((uintptr_t)pointer - direct_map_offset) >> PAGE_SHIFT);
}

/*
 * Readies @pages for the next guest, pre-faulted and in ascending order, so that every pass of
 * every side starts from the same allocator. Nothing may be allocated.
 */
void arena_reset(size_t pages);
void evict_from_caches(const void *start, size_t bytes);
/* Evicts those pages, and their part of the page array, from every cache. */
void arena_evict(void);
/* The page at a host-physical address, or NULL unless it is allocated. */
const void *arena_find_page(uint64_t address);
bool arena_holds(const void *pointer);
/* How much of the arena the kernel backed with huge pages, from 0 to 100. */
unsigned int arena_huge_percent(void);

struct memory_use {
	/* Whole pages handed out, and the bytes asked for in all objects. */
	size_t pages;
	size_t object_bytes;
};

struct memory_use arena_use(void);

/* Nothing is cleared. An exhausted arena fails the run. */
void *page_alloc(void);
void page_free(void *page);

/* The cache of objects of @bytes, a page at most. @alignment is a power of two, at least 8. */
struct kmem_cache *object_cache(size_t bytes, size_t alignment);
void *object_alloc(struct kmem_cache *cache);
size_t object_bytes(const struct kmem_cache *cache);
void object_free(const void *object);

#endif
