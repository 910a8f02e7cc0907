/* SPDX-License-Identifier: MIT */
/* Splitting huge pages before a fault asks for it. */
#include "vm/vm.h"

void slat_split_eagerly(struct slat_agent *agent, struct slat_range range)
{
	enum slat_result result;

	agent->node = SLAT_NODE_NOT_ASKED;
	do {
		slat_enter(agent, SLAT_SHARED);
		result = slat_split(&agent->worker, &range, 0, 0);
		slat_leave(agent);
	} while (result == SLAT_NO_TABLES && slat_agent_try_refill(agent));
	slat_cache_hold(&agent->cache, false);
	/* It went from node to node, and nothing says that it will come back. */
	slat_cache_start_over(&agent->cache);
}
