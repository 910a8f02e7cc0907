/* SPDX-License-Identifier: MIT */
#include "pages.h"

#include "machine.h"
#include "swap_state.h"

enum slat_result slat_pages_find(void *caller, struct slat_hva address, unsigned int flags,
				 struct slat_host_page *page)
{
	const struct slat_posix *posix = ((const struct slat_posix_thread *)caller)->posix;

	if (slat_unlikely(posix->swap)) {
		enum slat_result result = slat_swap_find_page(posix->swap, address, flags);

		if (result != SLAT_OK)
			return result;
	}
	page->hpa = SLAT_HPA(address.value);
	page->bytes = posix->config.page_bytes;
	page->node = posix->node;
	page->writable = true;
	if (!posix->config.find_page)
		return SLAT_OK;
	return posix->config.find_page(posix->config.context, address, flags, page);
}
