/* SPDX-License-Identifier: MIT */
/* Bringing huge pages back: when a log stops, and by NX recovery. */
#include "vm/backing.h"
#include "vm/copies.h"

/*
 * No log starts, no slot changes and no invalidation begins under the shared lock, so all of this
 * holds until the merge.
 */
static struct slat_block_state inspect_block(void *caller, uint64_t gpa, unsigned int level)
{
	struct slat_agent *agent = caller;
	struct slat_vm *vm = agent->vm;
	const struct slat_extent *extent = slat_index_find(vm->index, gpa);
	struct slat_host_page page;
	enum slat_result result;
	uint64_t hva;

	if (!extent)
		return (struct slat_block_state){ .is_huge = false };
	hva = slat_hva_of(extent, gpa);
	if (extent->slot->log || extent->slot->closed ||
	    slat_is_being_invalidated(&vm->invalidations,
				      slat_host_block(slat_vm_format(vm), hva, level)))
		return (struct slat_block_state){ .busy = true };

	result = slat_find_page(agent, hva, SLAT_FIND_NO_WAIT, &page);
	if (result != SLAT_OK || slat_backed_level(vm->tree, extent->slot, gpa, &page) < level)
		return (struct slat_block_state){ .busy = result == SLAT_NOT_YET };
	/* A page that is not writable may be copied at any moment, and a merge opens no watch. */
	return (struct slat_block_state){
		.busy = page.writable && vm->may_map_originals &&
			slat_check_for_originals(vm, hva, &page, level) != SLAT_OK,
		.is_huge = true,
		.keeps_holes = !page.writable,
	};
}

void slat_merge_slot(struct slat_agent *agent, const struct slat_slot *slot)
{
	struct slat_range unfinished;

	slat_enter(agent, SLAT_SHARED);
	slat_cannot_fail(slat_merge_after_log(&agent->worker, slat_slot_range(slot), inspect_block,
					      &unfinished));
	slat_leave(agent);
	if (!unfinished.bytes)
		return;

	slat_enter(agent, SLAT_EXCLUSIVE);
	slat_leave_to_nx_recovery(&agent->worker, unfinished, inspect_block);
	slat_leave(agent);
}

enum slat_result slat_vm_recover(struct slat_agent *agent, unsigned int ratio, unsigned int flags,
				 struct slat_recovery *recovery)
{
	enum slat_result result;

	if (flags & ~(SLAT_RECOVER_NO_BACKOFF | SLAT_RECOVER_BY_DROPPING))
		return SLAT_BAD_FLAGS;
	slat_enter(agent, SLAT_SHARED);
	result = slat_recover_nx_huge_pages(&agent->worker, ratio, inspect_block, flags, recovery);
	slat_leave(agent);
	return result;
}
