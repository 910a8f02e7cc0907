/* SPDX-License-Identifier: MIT */
/* What the host has behind a slot, and how large a leaf that allows. */
#ifndef SLAT_SRC_VM_BACKING_H
#define SLAT_SRC_VM_BACKING_H

#include "vm/vm.h"

static inline enum slat_result slat_find_page(struct slat_agent *agent, uint64_t hva,
					      unsigned int flags, struct slat_host_page *page)
{
	*page = (struct slat_host_page){ .node = SLAT_NO_NODE };
	return agent->vm->host.find_page(agent->caller, SLAT_HVA(hva), flags, page);
}

/* The host range of the block of @level around @hva. */
static inline struct slat_host_range slat_host_block(const struct slat_format *format, uint64_t hva,
						     unsigned int level)
{
	uint64_t start = slat_round_down(format, hva, level);

	return (struct slat_host_range){ start, start + slat_span(format, level) };
}

/* Shared. The largest level whose block around @gpa lies inside both the slot and @page. */
static inline unsigned int slat_backed_level(const struct slat_tree *tree,
					     const struct slat_slot *slot, uint64_t gpa,
					     const struct slat_host_page *page)
{
	unsigned int level = 0;

	for (; page->bytes > tree->offset_mask[level + 1] && level < tree->max_leaf_level;
	     level++) {
		uint64_t offset = tree->offset_mask[level + 1];
		uint64_t skew = (slot->gpa ^ slot->hva) | (gpa ^ page->hpa.value);

		if ((skew & offset) || (gpa & ~offset) < slot->gpa ||
		    (gpa | offset) >= slot->gpa + slot->bytes)
			break;
	}
	return level;
}

#endif
