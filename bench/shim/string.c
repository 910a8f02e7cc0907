/* SPDX-License-Identifier: MIT */
#include "shim/string.h"

void *kernel_memset(void *memory, int byte, size_t bytes)
{
	void *cursor = memory;

	__asm__ volatile("rep stosb" : "+D"(cursor), "+c"(bytes) : "a"(byte) : "memory");
	return memory;
}

void *kernel_memcpy(void *to, const void *from, size_t bytes)
{
	void *cursor = to;

	__asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(bytes)::"memory");
	return to;
}
