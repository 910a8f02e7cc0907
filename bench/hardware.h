/* SPDX-License-Identifier: MIT */
/* What an Intel CPU does with the tables. It shares no code with any side. */
#ifndef BENCH_HARDWARE_H
#define BENCH_HARDWARE_H

#include "guest.h"

/* From the Intel SDM, volume 3C, "The Extended Page Table Mechanism". */
#define EPT_READ 0x001UL
#define EPT_WRITE 0x002UL
#define EPT_EXECUTE 0x004UL
#define EPT_RWX 0x007UL
#define EPT_TYPE 0x038UL
#define EPT_WRITE_BACK 0x030UL
#define EPT_HUGE 0x080UL
#define EPT_RESERVED_IN_TABLE_ENTRY 0x0f8UL
#define EPT_ACCESSED 0x100UL
#define EPT_DIRTY 0x200UL
#define EPT_ADDRESS 0x000ffffffffff000UL
#define EPT_ENTRIES 512
#define ROOT_LEVEL 3

static inline bool is_set(const uint64_t *bitmap, uint64_t page)
{
	return bitmap[page / 64] >> page % 64 & 1;
}

/* NULL if there is no table at @address. */
uint64_t *find_table(const struct guest *guest, uint64_t address);

/* The guest, which has small leaves only, reads the pages in @bitmap. */
void read_pages(const struct guest *guest, const uint64_t *bitmap);

void write_page(const struct guest *guest, uint64_t page);

/* Loads each of its leaves once, as fast as can be, and returns their OR. */
uint64_t load_every_leaf(const struct guest *guest);

#endif
