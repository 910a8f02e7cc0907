/* SPDX-License-Identifier: MIT */
/*
 * Recognising a writer that sweeps memory. The tree itself remembers it, as a run of blocks with
 * written pages, so any number of sweeps are followed, from vCPU to vCPU too. A block that was only
 * split ahead does not count, or one guess would set off the next.
 */
#include "tree/pte.h"

#define GROWTH 4U
#define MAX_BLOCKS_AHEAD 64U

/* Protecting a leaf or cleaning it both end this, so it means written in this round of the log. */
static bool has_written_page(const struct slat_tree *tree, uint64_t gpa)
{
	const struct slat_format *format = &tree->format;
	const uint64_t written = format->write | slat_hardware_dirty(format);
	const uint64_t tested = format->present | written;
	const uint64_t on = slat_set_flags(format, format->present, written);
	struct slat_pte_ref pte = slat_find_pte(tree, gpa, 1);
	const uint64_t *entries;

	if (!slat_is_table(format, pte.entry, pte.level))
		return false;
	entries = slat_entries_below(tree, pte.entry);
	for (unsigned int i = 0; i < slat_entries_in(format, 0); i++)
		if ((slat_peek_pte(&entries[i]) & tested) == on)
			return true;
	return false;
}

/* The written blocks in a row beside @block, of the @room that there is. @step may be negative. */
static uint64_t count_swept(const struct slat_tree *tree, uint64_t block, uint64_t step,
			    uint64_t room)
{
	uint64_t swept = 0;

	while (swept < slat_min(room, MAX_BLOCKS_AHEAD / GROWTH) &&
	       has_written_page(tree, block + (swept + 1) * step))
		swept++;
	return swept;
}

struct slat_range slat_ahead_of_sweep(const struct slat_tree *tree, struct slat_gpa gpa,
				      struct slat_range bounds)
{
	const struct slat_format *format = &tree->format;
	const uint64_t span = slat_span(format, 1);
	const uint64_t block = slat_round_down(format, gpa.value, 1);
	const uint64_t start = bounds.start.value;
	const uint64_t end = slat_min(start + bounds.bytes, slat_gpa_limit(format));
	uint64_t room_below, room_above, below, above, blocks;

	if (block < start || block >= end || end - block < span)
		return SLAT_RANGE(0, 0);
	room_below = (block - start) / span;
	room_above = (end - block) / span - 1;
	below = count_swept(tree, block, -span, room_below);
	above = count_swept(tree, block, span, room_above);

	if (below >= above)
		return SLAT_RANGE(block + span, slat_min(GROWTH * below, room_above) * span);
	blocks = slat_min(GROWTH * above, room_below);
	return SLAT_RANGE(block - blocks * span, blocks * span);
}
