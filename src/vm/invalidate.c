/* SPDX-License-Identifier: MIT */
/* Host invalidation. Once its range is open, no fault or merge maps any of it. */
#include "vm/vm.h"

#define MAX_TRIES 8U

/* False if the slots changed during a yield, which shifts the positions in the index. */
static bool try_unmap_aliases(struct slat_agent *agent, struct slat_host_range host,
			      unsigned int flags)
{
	const struct slat_index *index = agent->vm->index;
	const uint64_t version = index->version;

	for (size_t i = 0;
	     (i = slat_index_next_alias(index, i, host.start, host.end)) < index->count; i++) {
		struct slat_range range =
			slat_guest_range_of(&index->by_hva[i], host.start, host.end);

		slat_cannot_fail(slat_unmap(&agent->worker, &range,
					    SLAT_UNMAP_WHOLE_LEAVES | SLAT_DEFER_FLUSH | flags));
		if (!(flags & SLAT_NO_YIELD) && i + 1 < agent->vm->index->count)
			slat_agent_offer_to_yield(agent);
		if (agent->vm->index->version != version)
			return false;
	}
	return true;
}

enum slat_result slat_vm_invalidate_begin(struct slat_agent *agent, struct slat_hva start,
					  uint64_t bytes)
{
	const struct slat_host_range host = { start.value, start.value + bytes };
	enum slat_result result = slat_check_hva_range(agent->vm, start, bytes);

	if (result != SLAT_OK)
		return result;

	slat_note(agent, SLAT_EVENT_INVALIDATION);
	slat_enter(agent, SLAT_EXCLUSIVE);
	slat_invalidation_open(&agent->vm->invalidations, host);
	slat_note_change(agent->vm);
	/* What was unmapped stays so, and starting over is quick; but it must not go on for ever.
	 */
	for (unsigned int tries = 1;
	     !try_unmap_aliases(agent, host, tries < MAX_TRIES ? 0 : SLAT_NO_YIELD); tries++)
		;
	slat_flush(&agent->worker);
	slat_leave(agent);
	return SLAT_OK;
}

enum slat_result slat_vm_invalidate_end(struct slat_agent *agent, struct slat_hva start,
					uint64_t bytes)
{
	const struct slat_host_range host = { start.value, start.value + bytes };
	enum slat_result result = slat_check_hva_range(agent->vm, start, bytes);

	if (result != SLAT_OK)
		return result;

	slat_enter(agent, SLAT_EXCLUSIVE);
	if (!slat_invalidation_close(&agent->vm->invalidations, host))
		result = SLAT_NOT_INVALIDATING;
	slat_leave(agent);
	return result;
}
