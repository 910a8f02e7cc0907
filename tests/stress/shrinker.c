/* SPDX-License-Identifier: MIT */
#include "shrinker.h"

#include <sched.h>

#include <slat/vm.h>

#include "hardware/check.h"
#include "hardware/random.h"
#include "host.h"

#define BLOCKS 8U
/* The others go on for so many rounds, and until the shrinkers have freed so many tables. */
#define ROUNDS 20U
#define TABLES 200U

static struct slat_shrinker *shrinker;
static struct slat_vm *lasting_vm;
static uint64_t freed, users_at_work;

static struct slat_agent *create_agent(struct slat_vm *vm)
{
	const struct slat_agent_config config = { .size = sizeof(config) };
	struct slat_agent *agent;

	assert_ok(slat_agent_create(vm, &config, &agent));
	return agent;
}

static struct slat_vm *create_vm(void)
{
	const struct slat_host host = threaded_host();
	const struct slat_tree_config config = { sizeof(config), arch_format(), &host, 0, 0 };
	const struct slat_slot_config ram = { sizeof(ram), SLAT_RANGE(0, BLOCKS * span(1)),
					      SLAT_HVA(0), 0 };
	struct slat_agent *agent;
	struct slat_slot *slot;
	struct slat_vm *vm;

	assert_ok(slat_vm_create(&config, &vm));
	slat_vm_set_shrinker(vm, shrinker);
	agent = create_agent(vm);
	assert_ok(slat_slot_add(agent, &ram, &slot));
	slat_agent_destroy(agent);
	return vm;
}

/* Invalidating a block frees its table, so that the next fault there needs one again. */
static void run_an_agent(struct slat_vm *vm)
{
	struct slat_agent *agent = create_agent(vm);

	for (unsigned int step = 0; step < 4; step++) {
		const struct slat_hva block = SLAT_HVA(roll(BLOCKS) * span(1));
		const enum slat_result result =
			slat_vm_fault(agent, SLAT_GPA(block.value), SLAT_WRITE);

		assert_true(result == SLAT_OK || (result == SLAT_RETRY && vm == lasting_vm));
		sched_yield();
		assert_ok(slat_vm_invalidate_begin(agent, block, span(1)));
		assert_ok(slat_vm_invalidate_end(agent, block, span(1)));
	}
	slat_agent_destroy(agent);
}

static void *use_vms(void *actor)
{
	const uint64_t scale = setting("SLAT_TEST_SCALE", 1);

	self = actor;
	for (uint64_t round = 0;
	     round < ROUNDS * scale || __atomic_load_n(&freed, __ATOMIC_RELAXED) < TABLES * scale;
	     round++) {
		struct slat_vm *vm = roll(2) ? lasting_vm : create_vm();

		run_an_agent(vm);
		if (vm != lasting_vm)
			assert_ok(slat_vm_destroy(vm, NULL));
	}
	__atomic_fetch_sub(&users_at_work, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void *shrink(void *actor)
{
	for (self = actor; __atomic_load_n(&users_at_work, __ATOMIC_RELAXED); sched_yield()) {
		if (roll(2) && !slat_shrinker_count(shrinker))
			continue;
		__atomic_fetch_add(&freed, slat_shrinker_scan(shrinker, roll(2) ? 1 : SIZE_MAX),
				   __ATOMIC_RELAXED);
	}
	return NULL;
}

static void expect_valid(struct slat_vm *vm)
{
	struct slat_agent *agent = create_agent(vm);
	struct slat_problem problem;

	require(slat_vm_check(agent, &problem) == SLAT_OK, "the checker says: %s", problem.what);
	slat_agent_destroy(agent);
}

static void play(void)
{
	const struct slat_host host = threaded_host();

	assert_ok(slat_shrinker_create(&host, &shrinker));
	lasting_vm = create_vm();
	freed = 0;
	users_at_work = ACTOR_COUNT - 2;
	for (size_t i = 0; i < ACTOR_COUNT; i++) {
		actors[i].random = setting("SLAT_TEST_SEED", 1) * ACTOR_COUNT + i;
		assert_int_equal(pthread_create(&actors[i].thread, NULL, i < 2 ? shrink : use_vms,
						&actors[i]),
				 0);
	}
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		pthread_join(actors[i].thread, NULL);
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		expire_batches(&actors[i]);

	expect_valid(lasting_vm);
	assert_ok(slat_vm_destroy(lasting_vm, NULL));
	assert_ok(slat_shrinker_destroy(shrinker));
	assert_int_equal(live_allocations(), 0);
}

/* A cache knows nothing of formats, so two serve: the fake one, and one of x86. */
void shrinker_races_faults_agents_and_the_destruction_of_vms(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2; i++) {
		arch = every_arch[i];
		play();
	}
}
