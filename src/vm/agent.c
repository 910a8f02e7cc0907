/* SPDX-License-Identifier: MIT */
/* Making and destroying agents, and keeping them in tables. */
#include "config.h"
#include "tree/flush.h"
#include "vm/vm.h"

static void limit_expiring(void *caller)
{
	struct slat_agent *agent = caller;

	if (slat_expiring_tables(agent->vm->tree) > SLAT_MAX_EXPIRING_TABLES)
		slat_wait_for_grace_period(agent);
}

/* A fixed pool may be empty only because tables are waiting to be freed. */
static bool wait_for_tables(void *caller, bool first_wait)
{
	struct slat_agent *agent = caller;
	const uint64_t earlier = agent->waited_at;

	/* Whoever unlinked a table has counted and queued it once the lock is free. */
	slat_enter(agent, SLAT_EXCLUSIVE);
	agent->waited_at = slat_tree_generation(agent->vm->tree);
	slat_leave(agent);
	if (!first_wait && agent->waited_at == earlier)
		return false;
	slat_wait_for_grace_period(agent);
	return true;
}

struct slat_supply slat_agent_supply(struct slat_agent *agent, bool waits)
{
	return (struct slat_supply){ &agent->cache, SLAT_AGENT_TABLES, agent, limit_expiring,
				     waits ? wait_for_tables : NULL };
}

void slat_agent_init(struct slat_agent *agent, struct slat_vm *vm, void *caller)
{
	__builtin_memset(agent, 0, sizeof(*agent));
	agent->vm = vm;
	agent->caller = caller;
	slat_cache_init(&agent->cache, &vm->host, vm->tree->table_bytes);
	slat_group_add(&vm->caches, &agent->cache);
	slat_worker_join(&agent->worker, vm->tree, &agent->cache, agent);

	slat_spin_lock(&vm->agents_lock, &vm->host);
	agent->next = vm->agents;
	vm->agents = agent;
	slat_spin_unlock(&vm->agents_lock);
}

void slat_agent_finish(struct slat_agent *agent)
{
	struct slat_vm *vm = agent->vm;
	struct slat_agent **link;

	slat_group_remove(&vm->caches, &agent->cache);
	slat_worker_leave(&agent->worker);

	slat_spin_lock(&vm->agents_lock, &vm->host);
	for (link = &vm->agents; *link != agent; link = &(*link)->next)
		;
	*link = agent->next;
	for (unsigned int event = 0; event < SLAT_EVENTS; event++)
		vm->events[event] += agent->events[event];
	slat_spin_unlock(&vm->agents_lock);
}

enum slat_result slat_agent_create(struct slat_vm *vm, const struct slat_agent_config *config,
				   struct slat_agent **agent)
{
	struct slat_agent_config copy;
	struct slat_agent *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result != SLAT_OK)
		return result;
	made = slat_vm_alloc(vm, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	slat_agent_init(made, vm, copy.caller);
	*agent = made;
	return SLAT_OK;
}

void slat_agent_destroy(struct slat_agent *agent)
{
	struct slat_host host;

	if (!agent)
		return;
	/* Copied, because the VM can be destroyed as soon as its last agent has left. */
	host = agent->vm->host;
	slat_agent_finish(agent);
	host.free(host.context, agent, sizeof(*agent));
}

bool slat_vm_has_agents(struct slat_vm *vm)
{
	bool any;

	slat_spin_lock(&vm->agents_lock, &vm->host);
	any = vm->agents != NULL;
	slat_spin_unlock(&vm->agents_lock);
	return any;
}
