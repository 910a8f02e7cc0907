/* SPDX-License-Identifier: MIT */
#include "pages.h"

#include "bits.h"
#include "machine.h"
#include "swap_state.h"

static enum slat_result describe(const struct slat_posix *posix, struct slat_hva address,
				 unsigned int flags, struct slat_host_page *page)
{
	page->hpa = SLAT_HPA(address.value);
	page->bytes = posix->config.page_bytes;
	page->node = posix->node;
	page->writable = true;
	if (!posix->config.find_page)
		return SLAT_OK;
	return posix->config.find_page(posix->config.context, address, flags, page);
}

/* Whatever the embedder says, a larger leaf would map neighbours that are in the file. */
static SLAT_NOINLINE enum slat_result find_in_swap(const struct slat_posix *posix,
						   struct slat_hva address, unsigned int flags,
						   struct slat_host_page *page)
{
	uint64_t most = UINT64_MAX;
	enum slat_result result = slat_swap_find_page(posix->swap, address, flags, &most);

	if (result != SLAT_OK)
		return result;
	result = describe(posix, address, flags, page);
	page->bytes = slat_min(page->bytes, most);
	return result;
}

enum slat_result slat_pages_find(void *caller, struct slat_hva address, unsigned int flags,
				 struct slat_host_page *page)
{
	const struct slat_posix *posix = ((const struct slat_posix_thread *)caller)->posix;

	if (slat_unlikely(posix->swap))
		return find_in_swap(posix, address, flags, page);
	return describe(posix, address, flags, page);
}
