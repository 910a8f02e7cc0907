/* SPDX-License-Identifier: MIT */
/* Aging by guest or by host address, without the lock. */
#include "tree/age.h"
#include "vm/vm.h"

/* After so many changes of the slots during its yields, a call goes on without yielding. */
#define MAX_TRIES 8U

struct alias {
	struct slat_aging_part part;
	const struct slat_vm *vm;
	/* Of the index that the alias was found in. */
	uint64_t version;
};

static bool is_current(const struct slat_aging_part *part)
{
	const struct alias *alias = (const struct alias *)part;

	return slat_vm_index(alias->vm)->version == alias->version;
}

/*
 * False if the slots changed during a yield: the index may be gone, and the guest addresses
 * another slot's. Between yields they cannot be, as a slot's change ends with a grace period. Only
 * a slot that moves onto itself can have one of its pages taken for another, for that long.
 */
static bool try_age_aliases(struct slat_agent *agent, struct slat_host_range host,
			    unsigned int flags, struct slat_aging *aging)
{
	const struct slat_index *index = slat_vm_index(agent->vm);
	const unsigned int shift = slat_vm_format(agent->vm)->shift[0];
	struct alias alias = { { .flags = flags, .is_current = is_current },
			       agent->vm,
			       index->version };

	for (size_t i = 0;
	     (i = slat_index_next_alias(index, i, host.start, host.end)) < index->count; i++) {
		const struct slat_host_extent *in_host = &index->by_hva[i];

		alias.part.range = slat_guest_range_of(in_host, host.start, host.end);
		alias.part.first_bit =
			(slat_max(host.start, in_host->extent.start) - host.start) >> shift;
		if (!slat_age_part(&agent->worker, &alias.part, aging))
			return false;
		if (slat_aging_is_settled(aging, flags))
			break;
		if (!(flags & SLAT_NO_YIELD) && i + 1 < index->count)
			slat_agent_offer_to_yield(agent);
		if (!is_current(&alias.part))
			return false;
	}
	return true;
}

enum slat_result slat_vm_age_host(struct slat_agent *agent, struct slat_hva start, uint64_t bytes,
				  unsigned int flags, struct slat_aging *aging)
{
	const struct slat_host_range host = { start.value, start.value + bytes };
	enum slat_result result = slat_check_hva_range(agent->vm, start, bytes);

	if (flags & ~SLAT_AGE_FLAGS)
		return SLAT_BAD_FLAGS;
	if (result != SLAT_OK)
		return result;

	slat_aging_reset(aging, bytes >> slat_vm_format(agent->vm)->shift[0]);
	slat_enter(agent, SLAT_LOCKLESS);
	for (unsigned int tries = 1; !try_age_aliases(agent, host, flags | SLAT_DEFER_FLUSH, aging);
	     tries++) {
		/* The try that was cut short may have aged a table, and not all of its leaves. */
		flags &= ~SLAT_AGE_SKIP_IDLE;
		if (tries == MAX_TRIES)
			flags |= SLAT_NO_YIELD;
	}
	slat_flush(&agent->worker);
	slat_leave(agent);
	return SLAT_OK;
}

enum slat_result slat_vm_age(struct slat_agent *agent, struct slat_range range, unsigned int flags,
			     struct slat_aging *aging)
{
	enum slat_result result;

	if (flags & ~SLAT_AGE_FLAGS)
		return SLAT_BAD_FLAGS;
	slat_enter(agent, SLAT_LOCKLESS);
	result = slat_age(&agent->worker, range, flags, aging);
	slat_leave(agent);
	return result;
}
