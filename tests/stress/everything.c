/* SPDX-License-Identifier: MIT */
#include "everything.h"

#include <sched.h>

#include "guest.h"
#include "tree.h"
#include "hardware/random.h"

#define ROUNDS 2U
#define HOUSEKEEPING_STEPS 150U

static void (*const roles[ACTOR_COUNT])(void) = {
	step_housekeeping, step_housekeeping, step_vcpu, step_vcpu, step_hardware,
};

static unsigned int housekeepers_at_work;
static pthread_barrier_t start_line;

static void keep_house(void)
{
	for (unsigned int step = 0; step < (retired ? 4 : HOUSEKEEPING_STEPS); step++) {
		step_housekeeping();
		sched_yield();
	}
	if (retired) {
		enter(SHARED);
		assert_ok(slat_teardown(self->worker, 0));
		leave();
	}
	__atomic_fetch_sub(&housekeepers_at_work, 1, __ATOMIC_RELAXED);
}

static void *act(void *actor)
{
	void (*step)(void) = roles[(struct actor *)actor - actors];

	self = actor;
	pthread_barrier_wait(&start_line);
	if (step == step_housekeeping) {
		keep_house();
		return NULL;
	}
	do {
		for (unsigned int i = 0; i < 8; i++)
			step();
		sched_yield();
	} while (__atomic_load_n(&housekeepers_at_work, __ATOMIC_RELAXED));
	return NULL;
}

static void run_actors(void)
{
	housekeepers_at_work = 2;
	pthread_barrier_init(&start_line, NULL, ACTOR_COUNT);
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		assert_int_equal(pthread_create(&actors[i].thread, NULL, act, &actors[i]), 0);
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		pthread_join(actors[i].thread, NULL);
	for (size_t i = 0; i < ACTOR_COUNT; i++)
		expire_batches(&actors[i]);
	pthread_barrier_destroy(&start_line);
}

static uint64_t play_round(uint64_t seed)
{
	create_tree(seed);
	run_actors();
	expect_exact_counts();

	enter(EXCLUSIVE);
	slat_retire(self->worker);
	leave();
	retired = true;
	run_actors();
	expect_exact_counts();
	destroy_tree();
	return expect_all_writes_reported();
}

void every_operation_at_once_loses_nothing(void **state)
{
	uint64_t seed = setting("SLAT_TEST_SEED", 1), writes = 0;
	uint64_t rounds = ROUNDS * setting("SLAT_TEST_SCALE", 1);

	arch = *state;
	for (uint64_t round = 0; round < rounds; round++)
		writes += play_round(seed + round);
	print_message("%" PRIu64 " seeds from %" PRIu64 ", %" PRIu64 " guest writes\n", rounds,
		      seed, writes);
	assert_true(writes > 0);
}
