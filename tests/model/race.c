/* SPDX-License-Identifier: MIT */
#include "race.h"

#include "hardware/check.h"
#include "machine.h"

#define FIRST (&threads[1])
#define SECOND (&threads[2])

static struct position {
	bool playing;
	size_t steps[2];
	bool paused[2];
} position;

static bool first_overtakes;

static void play(const struct race *race)
{
	machine_equip(FIRST);
	machine_equip(SECOND);
	race->arrange();
	thread_start(FIRST, race->first);
	thread_start(SECOND, race->second);
	SECOND->strides = true;

	/* The first may yield on its way. Nobody takes the lock before its pause. */
	position.paused[0] = thread_advance(FIRST, position.steps[0]);
	position.paused[1] = thread_run(SECOND, position.steps[1]);
	if (first_overtakes)
		thread_run(FIRST, UNTIL_DONE);
	threads_finish();
	machine.at_each_step = NULL;
	race->verify();
	machine_restart(machine.options);
}

/* Pausing both squares the time. The fake format's tables are small enough to afford it always. */
static bool pauses_both(void)
{
	return exhaustive || !arch->kind ||
	       (arch->kind <= SLAT_FORMAT_NPT && arch->levels == 4 && !machine.options.vm);
}

static void explore_pauses(struct race race, bool both)
{
	machine_restart(machine.options);
	position = (struct position){ .playing = true };
	do {
		position.steps[1] = both ? 1 : UNTIL_DONE;
		for (play(&race); position.paused[1]; play(&race))
			position.steps[1]++;
		position.steps[0]++;
	} while (position.paused[0]);
	require(position.steps[0] > 2, "the first thread met no pause point");
	position.playing = false;
}

static struct race exchanged(struct race race)
{
	return (struct race){ race.arrange, race.second, race.first, race.verify };
}

void explore(struct race race)
{
	explore_pauses(race, pauses_both());
}

void explore_overtaking(struct race race)
{
	first_overtakes = true;
	explore(race);
	first_overtakes = false;
}

void explore_sparingly(struct race race)
{
	const bool both = exhaustive || !arch->kind;

	explore_pauses(race, both);
	explore_pauses(exchanged(race), both);
}

void explore_in_two_acts(struct race race, void (*early)(void), bool (*is_time)(void))
{
	size_t second_acts = 0;

	position = (struct position){ .playing = true };
	do {
		machine_restart(machine.options);
		machine_equip(FIRST);
		machine_equip(SECOND);
		race.arrange();
		thread_start(FIRST, race.first);
		position.paused[0] = thread_advance(FIRST, position.steps[0]++);
		early();
		while (!is_time() && thread_advance(FIRST, 1))
			;
		second_acts += is_time() && !thread_is_done(FIRST);
		thread_start(SECOND, race.second);
		thread_run(SECOND, UNTIL_DONE);
		threads_finish();
		race.verify();
	} while (position.paused[0]);
	require(second_acts, "the second act never came in time");
	position.playing = false;
	machine_restart(machine.options);
}

void explore_both_ways(struct race race)
{
	explore(race);
	explore(exchanged(race));
}

void print_race_position(void)
{
	if (position.playing)
		print_error("with the first thread paused at step %zu, and the second at %zu\n",
			    position.steps[0], position.steps[1]);
	position.playing = false;
}
