/* SPDX-License-Identifier: MIT */
#include "choices.h"

#include "hardware/check.h"

#define NEVER (-1)

/* One step of the present play, and the state that it started from. */
struct node {
	struct footprint step;
	unsigned int thread;
	/* For each thread, its last step that must come no later than this one. */
	int after[MAX_PLAYERS];

	/* Sets of threads: those that can go first here, that are to, and that need not. */
	unsigned int enabled;
	unsigned int wanted;
	unsigned int asleep;
	/* What each sleeper's step would be. */
	struct footprint slept[MAX_PLAYERS];
};

static struct node nodes[MAX_STEPS];
static bool reduces, redundant;
/* The steps so far. The first @repeated are as in the last play, and the next is chosen already. */
static int depth, repeated;

void choices_begin(bool reduced)
{
	reduces = reduced;
	redundant = false;
	depth = 0;
	repeated = NEVER;
}

static unsigned int lowest(unsigned int set)
{
	return (unsigned int)__builtin_ctz(set);
}

/* A thread sleeps on until a step conflicts with its own: before that, it has been tried. */
static void inherit_sleepers(struct node *node, const struct node *parent)
{
	for (unsigned int left = parent->asleep; left; left &= left - 1) {
		const unsigned int thread = lowest(left);

		if (!conflict(&parent->slept[thread], &parent->step)) {
			node->asleep |= 1U << thread;
			node->slept[thread] = parent->slept[thread];
		}
	}
}

unsigned int choose(unsigned int enabled)
{
	struct node *node = &nodes[depth];
	unsigned int awake;

	if (redundant)
		return lowest(enabled);
	if (depth <= repeated) {
		require(node->enabled == enabled, "a play does not repeat itself");
		return node->thread;
	}

	node->enabled = enabled;
	node->asleep = 0;
	if (depth && reduces)
		inherit_sleepers(node, node - 1);
	awake = enabled & ~node->asleep;
	redundant = !awake;
	if (redundant)
		return lowest(enabled);
	node->thread = depth && (awake >> node[-1].thread & 1) ? node[-1].thread : lowest(awake);
	node->wanted = reduces ? 0 : enabled;
	return node->thread;
}

/*
 * The newest step could have come before @earlier, along with those between that do not follow from
 * that one. So the first of them all must be tried in its place, unless it was waiting for it.
 */
static void want_race_reversed(int earlier)
{
	struct node *node = &nodes[earlier];
	int first = earlier + 1;

	while (first < depth && nodes[first].after[node->thread] >= earlier)
		first++;
	node->wanted |= (1U << nodes[first].thread) & node->enabled;
}

/* Backwards, so that a conflict is no race if later steps already fix the order of the two. */
static void find_races(struct node *node)
{
	int own = depth - 1;

	while (own >= 0 && nodes[own].thread != node->thread)
		own--;
	for (unsigned int thread = 0; thread < MAX_PLAYERS; thread++)
		node->after[thread] = own < 0 ? NEVER : nodes[own].after[thread];
	node->after[node->thread] = depth;

	for (int i = depth - 1; i >= 0; i--) {
		const struct node *other = &nodes[i];

		if (i <= node->after[other->thread] || !conflict(&other->step, &node->step))
			continue;
		want_race_reversed(i);
		for (unsigned int thread = 0; thread < MAX_PLAYERS; thread++)
			if (node->after[thread] < other->after[thread])
				node->after[thread] = other->after[thread];
	}
}

void step_was(const struct footprint *step)
{
	struct node *node = &nodes[depth];

	if (redundant)
		return;
	if (depth < repeated) {
		require(node->step.reads == step->reads && node->step.writes == step->writes,
			"a play does not repeat itself");
	} else {
		node->step = *step;
		if (reduces)
			find_races(node);
	}
	depth++;
}

bool play_is_redundant(void)
{
	return redundant;
}

bool choices_advance(void)
{
	redundant = false;
	while (depth) {
		struct node *node = &nodes[--depth];

		node->asleep |= 1U << node->thread;
		node->slept[node->thread] = node->step;
		if (node->wanted & ~node->asleep) {
			node->thread = lowest(node->wanted & ~node->asleep);
			repeated = depth;
			depth = 0;
			return true;
		}
	}
	return false;
}
