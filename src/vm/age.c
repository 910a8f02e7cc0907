/* SPDX-License-Identifier: MIT */
/* Aging by guest or by host address, without the lock. */
#include "tree/ops.h"
#include "vm/aliases.h"

struct alias_part {
	struct slat_aging_part part;
	const struct slat_aliases *aliases;
};

static bool is_current(const struct slat_aging_part *part)
{
	return slat_alias_is_current(((const struct alias_part *)part)->aliases);
}

/* A slot that moves onto itself can have one page taken for another, until its grace period. */
static void age_aliases(struct slat_agent *agent, struct slat_host_range host, unsigned int flags,
			struct slat_aging *aging)
{
	struct slat_aliases aliases = { .agent = agent, .host = host };
	struct alias_part alias = { { .is_current = is_current }, &aliases };

	while (!slat_aging_is_settled(aging, flags) && slat_next_alias(&aliases)) {
		/* A walk that was cut short may have aged a table, and not all of its leaves. */
		if (aliases.restarts)
			flags &= ~SLAT_AGE_SKIP_IDLE;
		alias.part.range = aliases.range;
		alias.part.flags = flags | aliases.flags | SLAT_DEFER_FLUSH;
		alias.part.first_bit = aliases.offset >> slat_vm_format(agent->vm)->shift[0];
		slat_age_part(&agent->worker, &alias.part, aging);
	}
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
	age_aliases(agent, host, flags, aging);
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
