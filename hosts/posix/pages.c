/* SPDX-License-Identifier: MIT */
#include "pages.h"

#include <numa.h>

#include "machine.h"
#include "swap_state.h"

void slat_pages_probe_nodes(struct slat_posix *posix)
{
	posix->node = SLAT_NO_NODE;
	/* Containers often forbid the NUMA calls, and kernels may lack them. */
	if (numa_available() < 0)
		return;
	if (numa_max_node() == 0)
		posix->node = 0;
	else
		posix->ask_for_nodes = (posix->config.flags & SLAT_POSIX_FIND_NODES) != 0;
}

/* With no nodes to move to, move_pages(2) only reports. It brings no page in. */
static SLAT_NOINLINE int ask_for_node(struct slat_hva address)
{
	void *page = (void *)address.value;
	int node;

	return numa_move_pages(0, 1, &page, NULL, &node, 0) || node < 0 ? SLAT_NO_NODE : node;
}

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
	page->node = slat_unlikely(posix->ask_for_nodes) ? ask_for_node(address) : posix->node;
	page->writable = true;
	if (!posix->config.find_page)
		return SLAT_OK;
	return posix->config.find_page(posix->config.context, address, flags, page);
}
