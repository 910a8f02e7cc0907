/* SPDX-License-Identifier: MIT */
#include "runtime/string.h"

void *memset(void *to, int byte, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((char *)to)[i] = (char)byte;
	return to;
}

void *memcpy(void *to, const void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((char *)to)[i] = ((const char *)from)[i];
	return to;
}

bool same_text(const char *one, const char *other)
{
	for (; *one == *other; one++, other++)
		if (!*one)
			return true;
	return false;
}
