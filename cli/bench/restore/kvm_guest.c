// SPDX-License-Identifier: MIT
#include "visit.h"

GUEST_ROUTINE uint64_t guest_visit(uint64_t gpa, uint64_t pages, uint64_t order, uint64_t writes)
{
	uint64_t wrong = 0;

	for (uint64_t step = 0; step < pages; step++) {
		const uint64_t page = gpa + page_at_step(step, pages, (enum order)order) * SIZE_4K;
		volatile uint64_t *words = (volatile uint64_t *)page;

		if (writes)
			words[1] = page;
		wrong += words[0] != pattern_word(page, SNAPSHOT_SEED);
	}
	return wrong;
}
