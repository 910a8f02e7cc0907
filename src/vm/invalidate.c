/* SPDX-License-Identifier: MIT */
/* Host invalidation. Once its range is open, no fault or merge maps any of it. */
#include "tree/ops.h"
#include "vm/aliases.h"

/* What was unmapped stays so if the walk starts over. */
void slat_unmap_aliases(struct slat_agent *agent, struct slat_host_range host)
{
	struct slat_aliases aliases = { .agent = agent, .host = host };

	while (slat_next_alias(&aliases))
		slat_cannot_fail(slat_invalidate(&agent->worker, aliases.range, aliases.flags));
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
	slat_unmap_aliases(agent, host);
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
