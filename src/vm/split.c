/* SPDX-License-Identifier: MIT */
/* Splitting a logged slot's huge pages before a fault asks for it. */
#include "tree/expire.h"
#include "vm/log.h"

static enum slat_result split(struct slat_agent *agent, const struct slat_log *log,
			      struct slat_range *range, unsigned int flags)
{
	agent->node = SLAT_NODE_NOT_ASKED;
	if (slat_logs_by_dirty_bits(log))
		flags |= SLAT_SPLIT_BY_DIRTY_BITS;
	return slat_split(&agent->worker, range, 0, flags);
}

void slat_split_eagerly(struct slat_agent *agent, const struct slat_slot *slot)
{
	struct slat_range range = slat_slot_range(slot);
	enum slat_result result;

	do {
		slat_enter(agent, SLAT_SHARED);
		result = split(agent, slot->log, &range, 0);
		slat_leave(agent);
	} while (result == SLAT_NO_TABLES && slat_agent_try_refill(agent));
	slat_cache_hold(&agent->cache, false);
	/* It went from node to node, and nothing says that it will come back. */
	slat_cache_start_over(&agent->cache);
}

/*
 * Shared. The slot is not claimed, so this must not yield, and looks at the slot again each time: a
 * log of another kind would miss the writes that it allows.
 */
static enum slat_result split_some_ahead(struct slat_agent *agent, uint64_t gpa,
					 struct slat_range *range)
{
	const struct slat_extent *extent = slat_index_find(agent->vm->index, gpa);
	const struct slat_slot *slot = extent ? extent->slot : NULL;

	if (!slot || slot->closed || !slat_splits_adaptively(slot->log))
		return SLAT_OK;
	if (!range->bytes)
		*range = slat_ahead_of_sweep(agent->vm->tree, SLAT_GPA(gpa), slat_slot_range(slot));
	if (!range->bytes || range->start.value < extent->start ||
	    range->start.value + range->bytes > extent->end)
		return SLAT_OK;
	return split(agent, slot->log, range, SLAT_NO_YIELD);
}

void slat_split_ahead(struct slat_agent *agent, uint64_t gpa)
{
	struct slat_range range = SLAT_RANGE(0, 0);
	enum slat_result result;

	/* It is only a guess, so it does not wait for memory. */
	do {
		slat_enter(agent, SLAT_SHARED);
		result = split_some_ahead(agent, gpa, &range);
		slat_leave(agent);
		slat_cache_hold(&agent->cache, true);
	} while (result == SLAT_NO_TABLES &&
		 slat_expiring_tables(agent->vm->tree) <= SLAT_MAX_EXPIRING_TABLES &&
		 slat_cache_fill(&agent->cache, SLAT_AGENT_TABLES) == SLAT_OK);
	slat_cache_hold(&agent->cache, false);
}
