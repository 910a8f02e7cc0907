/* SPDX-License-Identifier: MIT */
/* Asking a VM about many pages in one call. Its bitmaps count base pages, whatever the area's. */
#include "reclaim/reclaim.h"
#include "vm/vm.h"

/* The bits of one page are 1 << this. A page that is larger than a batch gets one. */
static unsigned int bits_shift(const struct slat_area *area)
{
	const unsigned int shift = area->page_shift - area->vm->base_shift;

	return shift > SLAT_BATCH_SHIFT ? 0 : shift;
}

static void mark_resident(const struct slat_area *area, struct slat_pages pages, uint64_t *bitmap)
{
	const unsigned int shift = bits_shift(area);
	const size_t count = pages.end - pages.first;

	__builtin_memset(bitmap, 0, slat_bitmap_words(count << shift) * sizeof(*bitmap));
	for (size_t i = 0; i < count; i++) {
		const uint64_t end = (i + 1) << shift;
		const uint64_t resident =
			slat_page_state(slat_page_read(&area->pages[pages.first + i])) ==
			SLAT_RESIDENT;

		/* No branch on the state, which is as good as random. */
		for (uint64_t bit = i << shift; bit < end; bit = slat_next_word(bit))
			bitmap[bit / 64] |= slat_word_part(bit, end) & -resident;
	}
}

void slat_area_ask(const struct slat_area *area, struct slat_pages pages, unsigned int flags)
{
	const struct slat_reclaim_vm *vm = area->vm;
	struct slat_reclaim *reclaim = vm->reclaim;
	const struct slat_hva start = SLAT_HVA(slat_area_address(area, pages.first));
	const uint64_t bytes = (pages.end - pages.first) << area->page_shift;
	const bool fits = bytes >> vm->base_shift <= SLAT_BIT(SLAT_BATCH_SHIFT);
	struct slat_aging aging = { 0 };

	if (fits) {
		mark_resident(area, pages, reclaim->asked);
		aging = (struct slat_aging){ .only = reclaim->asked, .young = reclaim->young };
	}
	if (vm->config.age)
		vm->config.age(vm->config.context, vm->agent, start, bytes, flags, &aging);
	else
		slat_cannot_fail(slat_vm_age_host(vm->agent, start, bytes, flags, &aging));
	if (!fits)
		reclaim->young[0] = aging.any_young;
}

/* A huge page may be mapped in pieces, and is young if any of them is. */
bool slat_area_was_young(const struct slat_area *area, size_t nth_page)
{
	const uint64_t *young = area->vm->reclaim->young;
	const uint64_t end = (nth_page + 1) << bits_shift(area);

	for (uint64_t bit = nth_page << bits_shift(area); bit < end; bit = slat_next_word(bit))
		if (young[bit / 64] & slat_word_part(bit, end))
			return true;
	return false;
}
