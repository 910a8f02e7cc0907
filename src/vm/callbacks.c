/* SPDX-License-Identifier: MIT */
/* The tree's callbacks, which pass through an agent on their way to the embedder. */
#include "vm/backing.h"
#include "vm/log.h"

static void flush(void *caller, const struct slat_flush *stale)
{
	struct slat_agent *agent = caller;

	slat_note(agent, SLAT_EVENT_FLUSH);
	agent->vm->host.flush(agent->caller, stale);
}

static void flush_local(void *caller, const struct slat_flush *stale)
{
	struct slat_agent *agent = caller;

	agent->vm->host.flush_local(agent->caller, stale);
}

static void maintain_caches(void *caller, struct slat_hpa start, uint64_t bytes, unsigned int work)
{
	struct slat_agent *agent = caller;

	agent->vm->host.maintain_caches(agent->caller, start, bytes, work);
}

static void report(void *caller, const struct slat_report *leaves)
{
	struct slat_agent *agent = caller;

	if (leaves->dirty && !agent->cleaning)
		slat_log_dirty_leaves(agent->vm, leaves);
	if (agent->vm->host.report)
		agent->vm->host.report(agent->caller, leaves);
}

static bool should_yield(void *caller)
{
	struct slat_agent *agent = caller;

	return agent->vm->host.should_yield && agent->vm->host.should_yield(agent->caller);
}

static void give_way(void *caller)
{
	struct slat_agent *agent = caller;

	slat_note(agent, SLAT_EVENT_YIELD);
	slat_leave(agent);
	slat_enter(agent, agent->mode);
}

static int node_of(void *caller, struct slat_gpa gpa, struct slat_hpa hpa)
{
	struct slat_agent *agent = caller;
	const struct slat_vm *vm = agent->vm;
	const struct slat_extent *extent;
	struct slat_host_page page;

	if (agent->node >= 0)
		return agent->node;
	if (vm->host.node_of)
		return vm->host.node_of(agent->caller, gpa, hpa);
	if (agent->node != SLAT_NODE_NOT_ASKED)
		return SLAT_NO_NODE;

	extent = slat_index_find(vm->index, gpa.value);
	if (!extent || slat_find_page(agent, slat_hva_of(extent, gpa.value), SLAT_FIND_NO_WAIT,
				      &page) != SLAT_OK)
		return SLAT_NO_NODE;
	return page.node;
}

static void assert_mode(void *caller, enum slat_mode mode)
{
	const struct slat_agent *agent = caller;

	if (agent->vm->host.assert_mode)
		agent->vm->host.assert_mode(agent->caller, mode);
	if (!agent->in_mode || agent->mode < mode)
		__builtin_trap();
}

void slat_route_through_agents(struct slat_host *host)
{
	host->flush = flush;
	if (host->flush_local)
		host->flush_local = flush_local;
	if (host->maintain_caches)
		host->maintain_caches = maintain_caches;
	host->report = report;
	host->should_yield = should_yield;
	host->yield = give_way;
	host->node_of = node_of;
	host->assert_mode = assert_mode;
}
