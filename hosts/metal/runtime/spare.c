/* SPDX-License-Identifier: MIT */
/* The hypervisor's own heap. */
#include "runtime/console.h"
#include "runtime/layout.h"

void *spare_take(size_t bytes, size_t alignment)
{
	static uintptr_t next = (uintptr_t)spare_start;
	const uintptr_t start = align_up(next, alignment);

	next = start + bytes;
	require(next <= (uintptr_t)spare_end, "no room for %lu more bytes", bytes);
	return (void *)start;
}
