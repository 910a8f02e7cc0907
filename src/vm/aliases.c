/* SPDX-License-Identifier: MIT */
#include "vm/aliases.h"

/* Starting over is quick, but it must not go on for ever. */
#define MAX_RESTARTS 8U

static void find_alias_after(struct slat_aliases *aliases, const struct slat_extent *after)
{
	aliases->extent = slat_index_next_alias(aliases->index, after, aliases->host.start,
						aliases->host.end);
}

static void start_at_first_slot(struct slat_aliases *aliases)
{
	aliases->index = slat_vm_index(aliases->agent->vm);
	aliases->version = aliases->index->version;
	find_alias_after(aliases, NULL);
}

static void leave_alias(struct slat_aliases *aliases)
{
	if (slat_alias_is_current(aliases)) {
		find_alias_after(aliases, aliases->extent);
		if (aliases->extent && !(aliases->flags & SLAT_NO_YIELD))
			slat_agent_offer_to_yield(aliases->agent);
	}
	if (slat_alias_is_current(aliases))
		return;
	if (++aliases->restarts == MAX_RESTARTS)
		aliases->flags = SLAT_NO_YIELD;
	start_at_first_slot(aliases);
}

bool slat_next_alias(struct slat_aliases *aliases)
{
	const struct slat_host_range host = aliases->host;

	if (aliases->index)
		leave_alias(aliases);
	else
		start_at_first_slot(aliases);
	if (!aliases->extent)
		return false;

	aliases->offset = slat_max(host.start, aliases->extent->start) - host.start;
	aliases->range = slat_alias_range(aliases->extent, host);
	return true;
}
