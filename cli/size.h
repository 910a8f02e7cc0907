/* SPDX-License-Identifier: MIT */
/* Sizes as people type and read them. Every unit is a power of 1024, however it is spelled. */
#ifndef CLI_SIZE_H
#define CLI_SIZE_H

#include <stdint.h>

/* Keeps a size times a number of vCPUs far from overflowing. */
#define SIZE_LIMIT (1ULL << 50)

struct size_text {
	char text[24];
};

/* From 1 to SIZE_LIMIT bytes. Anything else is refused under the name of @option. */
uint64_t parse_size(const char *option, const char *text);

/* Such as "1.5 GiB". The text lasts until the end of the caller's statement. */
#define size_text(bytes) (format_size(bytes).text)
struct size_text format_size(uint64_t bytes);

static inline uint64_t round_up(uint64_t bytes, uint64_t unit)
{
	return (bytes + unit - 1) / unit * unit;
}

#endif
