/* SPDX-License-Identifier: MIT */
#include "tree/group.h"

uint64_t slat_turn_off_in_pairs(const struct slat_format *format, uint64_t *slots, uint64_t mask,
				uint64_t flags)
{
	const uint64_t tested = format->present | flags;
	const uint64_t on = slat_turn_on(format, format->present, flags);
	const bool odd = (uintptr_t)slots % sizeof(struct slat_pair) != 0;
	uint64_t lows = mask & (mask >> 1) & (SLAT_EVEN_BITS << odd);
	uint64_t changed = lows | lows << 1;

	/* Run by run, so that only a load and an XOR lie between two locked instructions. */
	for (uint64_t left = changed; left;) {
		uint64_t after_run = left + (left & -left);
		uint64_t *pair = &slots[slat_first_bit(left)];
		const uint64_t *end = &slots[after_run ? slat_first_bit(after_run) : SLAT_GROUP];

		for (; pair < end; pair += 2) {
			struct slat_pair old = { slat_read(&pair[0]), slat_read(&pair[1]) };
			struct slat_pair off = { old.low ^ flags, old.high ^ flags };

			if (slat_unlikely((((old.low ^ on) | (old.high ^ on)) & tested) ||
					  !slat_try_swap_pair(pair, old, off)))
				changed ^= (uint64_t)3 << (pair - slots);
		}
		left &= after_run;
	}
	return changed;
}
