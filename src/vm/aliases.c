/* SPDX-License-Identifier: MIT */
#include "vm/aliases.h"

/* Starting over is quick, but it must not go on for ever. */
#define MAX_RESTARTS 8U

static void start_at_first_slot(struct slat_aliases *aliases)
{
	aliases->index = slat_vm_index(aliases->agent->vm);
	aliases->version = aliases->index->version;
	aliases->position = 0;
}

static void leave_alias(struct slat_aliases *aliases)
{
	if (slat_alias_is_current(aliases) && ++aliases->position < aliases->index->count &&
	    !(aliases->flags & SLAT_NO_YIELD))
		slat_agent_offer_to_yield(aliases->agent);
	if (slat_alias_is_current(aliases))
		return;
	if (++aliases->restarts == MAX_RESTARTS)
		aliases->flags = SLAT_NO_YIELD;
	start_at_first_slot(aliases);
}

bool slat_next_alias(struct slat_aliases *aliases)
{
	const struct slat_host_range host = aliases->host;
	const struct slat_host_extent *alias;
	uint64_t start;

	if (aliases->index)
		leave_alias(aliases);
	else
		start_at_first_slot(aliases);

	aliases->position =
		slat_index_next_alias(aliases->index, aliases->position, host.start, host.end);
	if (aliases->position == aliases->index->count)
		return false;

	alias = &aliases->index->by_hva[aliases->position];
	start = slat_max(host.start, alias->extent.start);
	aliases->offset = start - host.start;
	aliases->range = SLAT_RANGE(alias->gpa + (start - alias->extent.start),
				    slat_min(host.end, alias->extent.end) - start);
	return true;
}
