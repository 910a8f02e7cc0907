/* SPDX-License-Identifier: MIT */
/* memset() and memcpy() are all the C library that slat needs. */
#ifndef METAL_STRING_H
#define METAL_STRING_H

#include <slat/port.h>

void *memset(void *to, int byte, size_t bytes);
void *memcpy(void *to, const void *from, size_t bytes);
bool same_text(const char *one, const char *other);

#endif
