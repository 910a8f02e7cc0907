/* SPDX-License-Identifier: MIT */
#include "hardware.h"

#include "shim/memory.h"

#define LINE_ENTRIES 8

uint64_t *find_table(const struct guest *guest, uint64_t address)
{
	const struct side *side = guest->side;

	return (uint64_t *)(side->table_at ? side->table_at(address) : arena_find_page(address));
}

/* The last-level table for @page. Sets the bits of @marks in each entry on the way. */
static uint64_t *walk_to(const struct guest *guest, uint64_t page, uint64_t marks)
{
	uint64_t *table = find_table(guest, guest->side->root(guest->vm));

	for (unsigned int level = ROOT_LEVEL; level; level--) {
		uint64_t *entry = &table[(page >> 9 * level) % EPT_ENTRIES];

		if (marks)
			*entry |= marks;
		table = find_table(guest, *entry & EPT_ADDRESS);
	}
	return table;
}

void read_pages(const struct guest *guest, const uint64_t *bitmap)
{
	for (uint64_t first = 0; first < guest->pages; first += 64) {
		uint64_t left = bitmap[first / 64];
		uint64_t *table = left ? walk_to(guest, first, EPT_ACCESSED) : NULL;

		for (; left; left &= left - 1)
			table[first % EPT_ENTRIES + (uint64_t)__builtin_ctzl(left)] |= EPT_ACCESSED;
	}
}

void write_page(const struct guest *guest, uint64_t page)
{
	walk_to(guest, page, EPT_ACCESSED)[page % EPT_ENTRIES] |= EPT_ACCESSED | EPT_DIRTY;
}

uint64_t load_every_leaf(const struct guest *guest)
{
	const uint64_t *next = walk_to(guest, 0, 0);
	uint64_t seen = 0;

	for (uint64_t end = EPT_ENTRIES; end <= guest->pages; end += EPT_ENTRIES) {
		const volatile uint64_t *table = next;

		if (end < guest->pages)
			next = walk_to(guest, end, 0);
		for (unsigned int line = 0; line < EPT_ENTRIES; line += LINE_ENTRIES) {
			__builtin_prefetch(&next[line]);
#pragma GCC unroll 8
			for (unsigned int i = 0; i < LINE_ENTRIES; i++)
				seen |= table[line + i];
		}
	}
	return seen;
}
