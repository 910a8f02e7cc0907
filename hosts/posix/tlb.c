/* SPDX-License-Identifier: MIT */
#include "tlb.h"

#include <string.h>

const struct slat_tlb_entry *slat_tlb_add(struct slat_tlb *tlb, uint64_t gpa, unsigned int level,
					  uint64_t hpa, unsigned int allowed)
{
	uint64_t number = gpa >> tlb->format->shift[level];
	struct slat_tlb_entry *entry = &tlb->entries[level][number % SLAT_TLB_SETS];

	entry->number = number;
	entry->offset = hpa - slat_round_down(tlb->format, gpa, level);
	entry->allowed = allowed;
	return entry;
}

void slat_tlb_drop(struct slat_tlb *tlb, struct slat_range range)
{
	for (unsigned int level = 0; level <= tlb->format->max_leaf_level; level++) {
		uint64_t first = range.start.value >> tlb->format->shift[level];
		uint64_t last = (range.start.value + range.bytes - 1) >> tlb->format->shift[level];
		uint64_t sets = slat_min(last - first + 1, SLAT_TLB_SETS);

		for (uint64_t set = first; set < first + sets; set++) {
			struct slat_tlb_entry *entry = &tlb->entries[level][set % SLAT_TLB_SETS];

			if (entry->number >= first && entry->number <= last)
				entry->allowed = 0;
		}
	}
}

void slat_tlb_drop_all(struct slat_tlb *tlb)
{
	memset(tlb->entries, 0, (tlb->format->max_leaf_level + 1) * sizeof(tlb->entries[0]));
}
