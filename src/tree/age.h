/* SPDX-License-Identifier: MIT */
/* Aging in parts, for a caller whose one range has several aliases or trees. Lockless. */
#ifndef SLAT_SRC_TREE_AGE_H
#define SLAT_SRC_TREE_AGE_H

#include "tree/change.h"

#define SLAT_AGE_FLAGS (SLAT_AGE_TEST_ONLY | SLAT_AGE_FLUSH | SLAT_AGE_SKIP_IDLE)

struct slat_aging_part {
	/* Checked by the caller. */
	struct slat_range range;
	unsigned int flags;
	/* The bit of both bitmaps that stands for the range's first page. */
	uint64_t first_bit;
	/* Optional. Asked after each yield whether the range still means what it did. */
	bool (*is_current)(const struct slat_aging_part *part);
};

/* Nothing is young yet, in a range of so many @pages. */
static inline void slat_aging_reset(struct slat_aging *aging, uint64_t pages)
{
	aging->any_young = false;
	for (size_t word = 0; aging->young && word < slat_bitmap_words(pages); word++)
		aging->young[word] = 0;
}

/* Whether no further page can change the answer, or needs changing. */
static inline bool slat_aging_is_settled(const struct slat_aging *aging, unsigned int flags)
{
	return (flags & SLAT_AGE_TEST_ONLY) && aging->any_young && !aging->young;
}

/*
 * Ages the entry of a last-level table in @slot, for a caller that wants no flush and has no
 * watcher. False if that takes more than clearing one bit, once.
 */
SLAT_INLINE bool slat_try_age_leaf(const struct slat_format *format, uint64_t *slot, bool *young)
{
	uint64_t entry = slat_read(slot);

	if (!slat_is_present(format, entry) || !slat_flags_on(format, entry, format->accessed)) {
		*young = false;
		return format->accessed != 0;
	}
	/* The next call's load cannot overtake the locked instruction, so its miss would be in
	 * full. */
	__builtin_prefetch((void *)((uintptr_t)slot + sizeof(*slot) * 4 * SLAT_LINE_ENTRIES), 1, 3);
	if (!slat_try_swap(slot, &entry, entry ^ format->accessed))
		return false;
	*young = true;
	return true;
}

/* Adds what is young in @part to @aging. Stops early if is_current() says no. */
void slat_age_part(struct slat_worker *worker, const struct slat_aging_part *part,
		   struct slat_aging *aging);

#endif
