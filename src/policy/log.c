/* SPDX-License-Identifier: MIT */
/* The dirty log: arming pages so that their next write is seen, and entering written ones. */
#include "policy/policy.h"
#include "tree/ops.h"

/*
 * Dirty bits cannot tell which part of a huge leaf was written, so those are write-protected. That
 * is flushed first: a stale writable TLB entry could make one dirty again, and a split would then
 * turn it into pages that are dirty and writable, but were never logged.
 */
enum slat_result slat_arm_log(struct slat_worker *worker, struct slat_range range,
			      enum slat_log_way way)
{
	enum slat_result result;

	if (way == SLAT_LOG_WAY_FAULTS)
		return slat_write_protect(worker, range, 0, SLAT_DEFER_FLUSH);
	result = slat_arm_huge_leaves(worker, range, 0);
	return result == SLAT_OK ? slat_clear_dirty(worker, range, SLAT_DEFER_FLUSH) : result;
}

enum slat_result slat_rearm_pages(struct slat_worker *worker, struct slat_gpa start, uint64_t mask,
				  enum slat_log_way way)
{
	if (way == SLAT_LOG_WAY_FAULTS)
		return slat_write_protect_mask(worker, start, mask, SLAT_DEFER_FLUSH);
	return slat_clear_dirty_mask(worker, start, mask, SLAT_DEFER_FLUSH);
}

/* Until now all of such a leaf's bits were set, so its own dirty bit says nothing new. */
enum slat_result slat_arm_huge_leaves_of(struct slat_worker *worker, struct slat_gpa start,
					 uint64_t mask)
{
	const uint64_t page = slat_span(&worker->tree->format, 0);
	const unsigned int first = slat_first_bit(mask);

	return slat_arm_huge_leaves(
		worker,
		SLAT_RANGE(start.value + first * page, (slat_last_bit(mask) + 1 - first) * page),
		SLAT_DEFER_FLUSH | SLAT_NO_YIELD);
}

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

void slat_log_leaves(const struct slat_report *leaves, uint64_t mask, slat_bitmap_finder *find,
		     const void *context)
{
	while (mask) {
		const unsigned int first = slat_first_bit(mask);
		const uint64_t gpa = leaves->start.value + first * leaves->leaf_bytes;
		const struct slat_bitmap bitmap = find(context, gpa);
		const uint64_t offset = gpa - bitmap.range.start.value;
		const uint64_t room = bitmap.range.bytes ? bitmap.range.bytes - offset : 0;
		const uint64_t part =
			mask >> first & slat_low_bits(room >> slat_first_bit(leaves->leaf_bytes));

		if (part && bitmap.words)
			set_by_mask(bitmap.words, offset >> bitmap.page_shift,
				    leaves->leaf_bytes >> bitmap.page_shift, part);
		mask &= ~((part | 1) << first);
	}
}

uint64_t slat_written_leaves(const struct slat_tree *tree, const struct slat_report *leaves)
{
	uint64_t written = leaves->dirty;

	for (uint64_t left = written; left; left &= left - 1)
		if (!slat_is_dirty(&tree->format,
				   slat_peek_pte(&leaves->entries[slat_first_bit(left)])))
			written ^= left & -left;
	return written;
}
