/* SPDX-License-Identifier: MIT */
/* Bringing huge pages back: when a log stops, and by NX recovery. */
#include "vm/backing.h"
#include "vm/copies.h"

/*
 * No log starts, no slot changes and no invalidation begins under the shared lock, so all of this
 * holds until the merge.
 */
static enum slat_merge_verdict judge(void *caller, struct slat_gpa start, unsigned int level)
{
	struct slat_agent *agent = caller;
	struct slat_vm *vm = agent->vm;
	const struct slat_extent *extent = slat_index_find(vm->index, start.value);
	struct slat_host_page page;
	enum slat_result result;
	uint64_t hva;

	if (!extent)
		return SLAT_MERGE_KEEP;
	hva = slat_hva_of(extent, start.value);
	if (extent->slot->log || extent->slot->closed ||
	    slat_is_being_invalidated(&vm->invalidations,
				      slat_host_block(slat_vm_format(vm), hva, level)))
		return SLAT_MERGE_LATER;

	result = slat_find_page(agent, hva, SLAT_FIND_NO_WAIT, &page);
	if (result == SLAT_NOT_YET)
		return SLAT_MERGE_LATER;
	if (result != SLAT_OK ||
	    slat_backed_level(vm->tree, extent->slot, start.value, &page) < level)
		return SLAT_MERGE_KEEP;
	/* It may be copied at any moment, and a merge opens no watch. So this maps nothing new. */
	if (!page.writable)
		return SLAT_MERGE_IF_FULL;
	if (vm->may_map_originals && slat_check_for_originals(vm, hva, &page, level) != SLAT_OK)
		return SLAT_MERGE_LATER;
	/* Dropping an upper table would read all that is below it without a yield. */
	return level == 1 ? SLAT_MERGE_FILL_OR_DROP : SLAT_MERGE_FILL;
}

void slat_merge_slot(struct slat_agent *agent, const struct slat_slot *slot)
{
	slat_enter(agent, SLAT_SHARED);
	slat_cannot_fail(slat_merge(&agent->worker, slat_slot_range(slot), judge, 0));
	slat_leave(agent);
}

enum slat_result slat_vm_recover(struct slat_agent *agent, unsigned int ratio, unsigned int flags,
				 struct slat_recovery *recovery)
{
	enum slat_result result;

	if (flags & ~(SLAT_RECOVER_NO_BACKOFF | SLAT_RECOVER_BY_DROPPING))
		return SLAT_BAD_FLAGS;
	slat_enter(agent, SLAT_SHARED);
	result = slat_recover(&agent->worker, ratio, judge, flags, recovery);
	slat_leave(agent);
	return result;
}
