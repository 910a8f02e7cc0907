/* SPDX-License-Identifier: MIT */
/* The kernel's allocators, on the arena. */
#include "shim/kernel.h"

#include <stdlib.h>

#include "shim/string.h"

static void check_context(gfp_t flags)
{
	if (flags & GFP_KERNEL)
		task_may_sleep("allocate");
}

unsigned long __get_free_page(gfp_t flags)
{
	check_context(flags);
	return (unsigned long)kernel_memset(page_alloc(), 0, PAGE_SIZE);
}

void *kmem_cache_alloc(struct kmem_cache *cache, gfp_t flags)
{
	check_context(flags);
	return kernel_memset(object_alloc(cache), 0, object_bytes(cache));
}

void *kmalloc(size_t bytes, gfp_t flags)
{
	/* Linux aligns an object to the largest power of two that divides its size. */
	size_t alignment = max(bytes & -bytes, sizeof(void *));

	BUG_ON(!bytes);
	return kmem_cache_alloc(object_cache(bytes, alignment), flags);
}

void kfree(const void *object)
{
	if (object)
		object_free(object);
}

/* Only NX recovery's history is larger than a page, and no timed row has one. */
void *kvzalloc(size_t bytes, gfp_t flags)
{
	return bytes <= PAGE_SIZE ? kmalloc(bytes, flags) : allocate_or_fail(1, bytes);
}

void kvfree(const void *object)
{
	if (arena_holds(object))
		object_free(object);
	else
		free((void *)object);
}

void trace_event(int unused, ...)
{
	(void)unused;
	fail("a tracepoint fired, though tracing is off");
}
