/* SPDX-License-Identifier: MIT */
#include "tree/bitmap.h"

void slat_set_pages(uint64_t *words, uint64_t first, uint64_t end)
{
	for (uint64_t page = first; page < end; page = slat_next_word(page))
		slat_set_bits(&words[page / 64], slat_word_part(page, end));
}

/* The leaf of bit 0 starts at @page. */
static void set_by_mask(uint64_t *words, uint64_t page, uint64_t leaf_pages, uint64_t mask)
{
	if (leaf_pages == 1) {
		uint64_t spill = mask >> 1 >> (63 - page % 64);

		slat_set_bits(&words[page / 64], mask << page % 64);
		if (spill)
			slat_set_bits(&words[page / 64 + 1], spill);
		return;
	}
	for (; mask; mask &= mask - 1) {
		uint64_t first = page + slat_first_bit(mask) * leaf_pages;

		slat_set_pages(words, first, first + leaf_pages);
	}
}

uint64_t slat_set_leaves(const struct slat_bitmap *bitmap, const struct slat_report *leaves,
			 uint64_t mask)
{
	const unsigned int first = slat_first_bit(mask);
	const uint64_t offset = slat_first_leaf(leaves, mask) - bitmap->range.start.value;
	const uint64_t room = bitmap->range.bytes ? bitmap->range.bytes - offset : 0;
	const uint64_t part =
		mask >> first & slat_low_bits(room >> slat_first_bit(leaves->leaf_bytes));

	if (part && bitmap->words)
		set_by_mask(bitmap->words, offset >> bitmap->page_shift,
			    leaves->leaf_bytes >> bitmap->page_shift, part);
	return mask & ~((part | 1) << first);
}
