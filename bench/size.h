/* SPDX-License-Identifier: MIT */
/* A guest's size, which is counted in pages, as people type and read it. */
#ifndef BENCH_SIZE_H
#define BENCH_SIZE_H

#include <stdint.h>

#define PAGES_PER_MIB 256UL
#define PAGES_PER_GIB (PAGES_PER_MIB << 10)
#define PAGES_PER_TIB (PAGES_PER_GIB << 10)

/* The value of --guest. Refuses a wrong one. */
uint64_t parse_guest_pages(const char *text);

/* "16 GiB", and the like. */
struct size_text {
	char text[24];
} size_text(uint64_t pages);

#endif
