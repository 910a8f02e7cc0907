/* SPDX-License-Identifier: MIT */
/* The kernel's string instructions. The C library's versions use vector registers. */
#ifndef BENCH_SHIM_STRING_H
#define BENCH_SHIM_STRING_H

#include <stddef.h>

void *kernel_memset(void *memory, int byte, size_t bytes);
void *kernel_memcpy(void *to, const void *from, size_t bytes);

#endif
