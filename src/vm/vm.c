/* SPDX-License-Identifier: MIT */
/* Making and destroying VMs. */
#include "vm/vm.h"

#include "config.h"
#include "vm/log.h"

static void free_slots(struct slat_vm *vm)
{
	while (vm->index->by_gpa) {
		struct slat_slot *slot = vm->index->by_gpa->slot;

		slat_index_remove(vm->index, slot);
		slat_log_free(vm, slot->log);
		slat_vm_free(vm, slot, sizeof(*slot));
	}
}

static enum slat_result make_tree(struct slat_vm *vm, struct slat_tree_config config)
{
	struct slat_host tree_host = vm->host;

	slat_route_through_agents(&tree_host);
	config.size = sizeof(config);
	config.host = &tree_host;
	return slat_tree_create(&config, &vm->tree);
}

enum slat_result slat_vm_create(const struct slat_tree_config *config, struct slat_vm **vm)
{
	struct slat_tree_config copy;
	struct slat_host host;
	struct slat_vm *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result == SLAT_OK)
		result = slat_host_copy(&host, copy.host);
	if (result != SLAT_OK)
		return result;
	if (!host.flush || !host.enter || !host.leave || !host.after_grace_period ||
	    !host.wait_for_grace_period || !host.find_page)
		return SLAT_BAD_HOST;

	made = host.alloc(host.context, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	__builtin_memset(made, 0, sizeof(*made));
	made->host = host;
	made->host.size = sizeof(host);
	made->version = 1;
	made->index = &made->indexes[0];
	made->spare_index = &made->indexes[1];
	made->spare_index->side = 1;
	made->has_pml = (copy.flags & SLAT_TREE_PML) != 0;

	result = make_tree(made, copy);
	if (result != SLAT_OK) {
		slat_vm_free(made, made, sizeof(*made));
		return result;
	}
	made->caches.host = &made->host;
	made->caches.table_bytes = made->tree->table_bytes;
	*vm = made;
	return SLAT_OK;
}

enum slat_result slat_vm_destroy(struct slat_vm *vm, void *caller)
{
	struct slat_agent agent;

	if (!vm)
		return SLAT_OK;
	if (slat_vm_has_agents(vm))
		return SLAT_IN_USE;

	slat_vm_set_shrinker(vm, NULL);
	slat_agent_init(&agent, vm, caller);
	slat_enter(&agent, SLAT_EXCLUSIVE);
	slat_retire(&agent.worker);
	slat_cannot_fail(slat_teardown(&agent.worker, 0));
	slat_leave(&agent);
	slat_agent_finish(&agent);

	slat_cannot_fail(slat_tree_destroy(vm->tree));
	vm->host.wait_for_grace_period(caller);

	free_slots(vm);
	slat_vm_free(vm, vm, sizeof(*vm));
	return SLAT_OK;
}

void slat_vm_set_shrinker(struct slat_vm *vm, struct slat_shrinker *shrinker)
{
	slat_group_set_shrinker(&vm->caches, shrinker);
}

const struct slat_tree *slat_vm_tree(const struct slat_vm *vm)
{
	return vm->tree;
}
