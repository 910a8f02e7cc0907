/* SPDX-License-Identifier: MIT */
#include "aging.h"

#include <sched.h>

#include "guest.h"
#include "hardware/check.h"
#include "hardware/random.h"
#include "host.h"
#include "tree.h"

/* Base pages at the start of the first block, and then the second block as one leaf. */
#define LEAVES 4U
/* Writes go on until aging has found so many young leaves, however the threads are scheduled. */
#define MEETINGS 60U

static uint64_t meetings;

static uint64_t gpa_of(unsigned int leaf)
{
	return leaf < LEAVES - 1 ? leaf * span(0) : span(1);
}

static bool has_met_enough(void)
{
	return __atomic_load_n(&meetings, __ATOMIC_RELAXED) >=
	       MEETINGS * setting("SLAT_TEST_SCALE", 1);
}

/* One page, a batch in one table and a walk each change entries in their own way. */
static void *keep_aging(void *actor)
{
	for (self = actor; !has_met_enough();) {
		const struct slat_range ranges[] = {
			SLAT_RANGE(gpa_of(roll(LEAVES)), span(0)),
			SLAT_RANGE(0, LEAVES * span(0)),
			SLAT_RANGE(0, 2 * span(1)),
		};
		const unsigned int flags = roll(4) ? 0 : SLAT_AGE_SKIP_IDLE | SLAT_AGE_FLUSH;
		struct slat_aging aging = { .any_young = false };

		enter(LOCKLESS);
		assert_ok(slat_age(self->worker, ranges[roll(COUNT_OF(ranges))], flags, &aging));
		leave();
		if (aging.any_young)
			__atomic_fetch_add(&meetings, 1, __ATOMIC_RELAXED);
		else
			sched_yield();
	}
	return NULL;
}

static void use(uint64_t gpa, unsigned int access)
{
	for (;;) {
		uint64_t hpa;
		bool allowed;

		pthread_mutex_lock(&self->cpu_lock);
		allowed = cpu_access(&self->cpu, gpa, access, &hpa);
		pthread_mutex_unlock(&self->cpu_lock);
		if (allowed)
			return;
		enter(LOCKLESS);
		assert_in_range(slat_fast_fault(self->worker, SLAT_GPA(gpa), access, 1), SLAT_OK,
				SLAT_RETRY);
		leave();
	}
}

/* The pauses let the ager read a leaf that is young and clean, and write it back after this. */
static void write_each_leaf_once(void)
{
	enter(SHARED);
	assert_ok(slat_clear_dirty(self->worker, SLAT_RANGE(0, 2 * span(1)), 0));
	leave();
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++)
		use(gpa_of(leaf), SLAT_READ);
	sched_yield();
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++)
		use(gpa_of(leaf), SLAT_WRITE);
	sched_yield();

	enter(LOCKLESS);
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++) {
		struct slat_translation found;

		assert_ok(slat_lookup(tree, SLAT_GPA(gpa_of(leaf)), &found));
		require(slat_format_decode(arch_format(), found.entry).dirty,
			"%s: leaf %u lost its dirty bit", arch->name, leaf);
	}
	leave();
}

static void map_the_leaves(void)
{
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++) {
		struct slat_mapping mapping = {
			.range = SLAT_RANGE(gpa_of(leaf), span(leaf == LEAVES - 1)),
			.hpa = SLAT_HPA(gpa_of(leaf)),
			.permissions = SLAT_READ | SLAT_WRITE,
		};
		enum slat_result result;

		do {
			assert_ok(slat_cache_fill(self->cache, arch->levels));
			enter(EXCLUSIVE);
			result = slat_map(self->worker, &mapping, 0);
			leave();
		} while (result == SLAT_NO_TABLES);
		assert_ok(result);
	}
}

void aging_that_races_a_write_never_loses_a_dirty_bit(void **state)
{
	(void)state;
	for (size_t i = 0; i < EVERY_ARCH_COUNT; i++) {
		if (!is_stressed(i))
			continue;
		arch = every_arch[i];
		create_tree(setting("SLAT_TEST_SEED", 1));
		map_the_leaves();
		meetings = 0;
		assert_int_equal(pthread_create(&actors[1].thread, NULL, keep_aging, &actors[1]),
				 0);
		while (!has_met_enough())
			write_each_leaf_once();
		pthread_join(actors[1].thread, NULL);

		enter(EXCLUSIVE);
		slat_retire(self->worker);
		assert_ok(slat_teardown(self->worker, 0));
		leave();
		destroy_tree();
	}
}
