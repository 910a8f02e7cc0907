/* SPDX-License-Identifier: MIT */
/* Logging writes that no fault saw: the host's own, and those that hardware noted. */
#include "vm/log.h"

static void set_pages(struct slat_log *log, uint64_t page, uint64_t end)
{
	for (; page < end; page = slat_next_word(page))
		slat_log_set(log, page / 64, slat_word_part(page, end));
}

/* Logs the bytes from @first to @last, in each logged slot that has some. */
static void log_bytes(const struct slat_vm *vm, uint64_t first, uint64_t last)
{
	const struct slat_index *index = slat_vm_index(vm);
	const unsigned int shift = slat_vm_format(vm)->shift[0];

	for (size_t i = slat_index_above(index, first);
	     i < index->count && index->by_gpa[i].start <= last; i++) {
		const struct slat_extent *extent = &index->by_gpa[i];
		struct slat_log *log = slat_log_of(extent->slot);

		if (log)
			set_pages(log, (slat_max(first, extent->start) - extent->start) >> shift,
				  ((slat_min(last, extent->end - 1) - extent->start) >> shift) + 1);
	}
}

enum slat_result slat_log_mark(struct slat_agent *agent, struct slat_gpa start, uint64_t bytes)
{
	if (!bytes)
		return SLAT_EMPTY_RANGE;
	if (start.value + (bytes - 1) < start.value)
		return SLAT_RANGE_WRAPS;

	/* In partnership with a log's start: this sees the log, or its first pass sees the bytes.
	 */
	__sync_synchronize();
	slat_enter(agent, SLAT_LOCKLESS);
	log_bytes(agent->vm, start.value, start.value + (bytes - 1));
	slat_leave(agent);
	return SLAT_OK;
}

void slat_log_drain(struct slat_agent *agent, const struct slat_gpa *buffer, size_t count)
{
	const struct slat_vm *vm = agent->vm;

	slat_enter(agent, SLAT_LOCKLESS);
	for (size_t i = 0; i < count; i++)
		slat_log_page(vm, slat_index_find(slat_vm_index(vm), buffer[i].value),
			      buffer[i].value);
	slat_leave(agent);
}

/* Logs the leaves in @mask, the first of which starts at @page of the slot. */
static void set_leaves(struct slat_log *log, uint64_t page, uint64_t leaf_pages, uint64_t mask)
{
	if (leaf_pages == 1) {
		uint64_t spill = mask >> 1 >> (63 - page % 64);

		slat_log_set(log, page / 64, mask << page % 64);
		if (spill)
			slat_log_set(log, page / 64 + 1, spill);
		return;
	}
	for (; mask; mask &= mask - 1) {
		uint64_t first = page + slat_first_bit(mask) * leaf_pages;

		set_pages(log, first, first + leaf_pages);
	}
}

void slat_log_dirty_leaves(const struct slat_vm *vm, const struct slat_report *leaves)
{
	const struct slat_index *index = slat_vm_index(vm);
	const unsigned int page_shift = slat_vm_format(vm)->shift[0];
	const unsigned int leaf_shift = slat_first_bit(leaves->leaf_bytes);

	/* Once for each slot that the leaves lie in. None crosses a slot's edge. */
	for (uint64_t left = leaves->dirty; left;) {
		unsigned int first = slat_first_bit(left);
		uint64_t gpa = leaves->start.value + ((uint64_t)first << leaf_shift);
		const struct slat_extent *extent = slat_index_find(index, gpa);
		struct slat_log *log = extent ? slat_log_of(extent->slot) : NULL;
		uint64_t in_slot = extent ? (extent->end - gpa) >> leaf_shift : 0;
		uint64_t part = left >> first & slat_low_bits(in_slot);

		/* Under write-protection a leaf stays dirty after its page is cleared. */
		if (part && slat_logs_by_dirty_bits(log))
			set_leaves(log, (gpa - extent->start) >> page_shift,
				   leaves->leaf_bytes >> page_shift, part);
		left &= ~((part | 1) << first);
	}
}
