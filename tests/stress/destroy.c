/* SPDX-License-Identifier: MIT */
#include "destroy.h"

#include <sched.h>

#include <slat/vm.h>

#include "hardware/check.h"
#include "host.h"

#define ROUNDS 20U

static void *destroy_worker(void *worker)
{
	slat_worker_destroy(worker);
	return NULL;
}

static void *destroy_agent(void *agent)
{
	slat_agent_destroy(agent);
	return NULL;
}

void tree_may_go_as_soon_as_its_last_worker_has_left(void **state)
{
	struct slat_host host = threaded_host();
	const struct slat_tree_config config = { sizeof(config), arch_format(), &host, 0, 0 };
	const struct slat_worker_config worker_config = { .size = sizeof(worker_config) };

	(void)state;
	/* So that the tree is freed inside the call. */
	host.after_grace_period = NULL;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct slat_worker *worker;
		struct slat_tree *tree;
		pthread_t thread;

		assert_ok(slat_tree_create(&config, &tree));
		assert_ok(slat_worker_create(tree, &worker_config, &worker));
		assert_int_equal(pthread_create(&thread, NULL, destroy_worker, worker), 0);
		while (slat_tree_destroy(tree) == SLAT_IN_USE)
			sched_yield();
		pthread_join(thread, NULL);
		assert_int_equal(live_allocations(), 0);
	}
}

void vm_may_go_as_soon_as_its_last_agent_has_left(void **state)
{
	const struct slat_host host = threaded_host();
	const struct slat_tree_config config = { sizeof(config), arch_format(), &host, 0, 0 };
	const struct slat_agent_config agent_config = { .size = sizeof(agent_config) };

	(void)state;
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct slat_agent *agent;
		struct slat_vm *vm;
		pthread_t thread;

		assert_ok(slat_vm_create(&config, &vm));
		assert_ok(slat_agent_create(vm, &agent_config, &agent));
		assert_int_equal(pthread_create(&thread, NULL, destroy_agent, agent), 0);
		while (slat_vm_destroy(vm, self) == SLAT_IN_USE)
			sched_yield();
		pthread_join(thread, NULL);
		assert_int_equal(live_allocations(), 0);
	}
}
