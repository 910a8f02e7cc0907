/* SPDX-License-Identifier: MIT */
/* Splitting a logged slot's huge pages before a fault asks for it. */
#include "vm/log.h"

struct split {
	struct slat_agent *agent;
	struct slat_range rest;
	/* The claimed slot of an eager split, or the write that a split ahead follows. */
	const struct slat_slot *slot;
	uint64_t gpa;
};

/* Shared. False if the cache ran dry. */
static bool try_split(struct split *split, const struct slat_log *log, unsigned int flags)
{
	split->agent->node = SLAT_NODE_NOT_ASKED;
	return slat_split(&split->agent->worker, &split->rest, 0,
			  flags | slat_log_split_flags(slat_log_way(log))) != SLAT_NO_TABLES;
}

/*
 * Shared. The slot is not claimed, so this must not yield, and looks at the slot again each time: a
 * log of another kind would miss the writes that it allows.
 */
static bool try_split_ahead(struct split *split)
{
	const struct slat_vm *vm = split->agent->vm;
	const struct slat_extent *extent = slat_index_find(vm->index, split->gpa);
	const struct slat_slot *slot = extent ? extent->slot : NULL;
	struct slat_range *rest = &split->rest;

	if (!slot || slot->closed || !slat_splits_adaptively(slot->log))
		return true;
	if (!rest->bytes)
		*rest = slat_ahead_of_sweep(vm->tree, SLAT_GPA(split->gpa), slat_slot_range(slot));
	if (!rest->bytes || rest->start.value < extent->start ||
	    rest->start.value + rest->bytes > extent->end)
		return true;
	return try_split(split, slot->log, SLAT_NO_YIELD);
}

static bool try_split_shared(void *context)
{
	struct split *split = context;
	bool done;

	slat_enter(split->agent, SLAT_SHARED);
	done = split->slot ? try_split(split, split->slot->log, 0) : try_split_ahead(split);
	slat_leave(split->agent);
	return done;
}

/* A split ahead is only a guess, so it does not wait for memory. */
static void split_with_tables(struct split split)
{
	const struct slat_supply supply = slat_agent_supply(split.agent, split.slot != NULL);

	if (!try_split_shared(&split))
		slat_retry_with_tables(&supply, try_split_shared, &split);
}

void slat_split_eagerly(struct slat_agent *agent, const struct slat_slot *slot)
{
	split_with_tables((struct split){ agent, slat_slot_range(slot), slot, 0 });
	/* It went from node to node, and nothing says that it will come back. */
	slat_cache_start_over(&agent->cache);
}

void slat_split_ahead(struct slat_agent *agent, uint64_t gpa)
{
	split_with_tables((struct split){ .agent = agent, .gpa = gpa });
}
