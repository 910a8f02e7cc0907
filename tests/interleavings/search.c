/* SPDX-License-Identifier: MIT */
#include "search.h"

#include "hardware/check.h"
#include "model/thread.h"

#define NOBODY MAX_PLAYERS

_Static_assert(MAX_PLAYERS < THREAD_COUNT, "each player needs a thread");

struct player {
	/* What it has read since its last wait, and whether another has written any of that. */
	place_set watched;
	bool has_news;
	bool waits;
};

static struct play {
	struct player players[MAX_PLAYERS];
	/* A bit for each player. */
	unsigned int unfinished;
	/* NOBODY until all have come to their first step, and once the play cannot go on. */
	unsigned int running;
	struct footprint step;
	size_t steps;
	/* The choices that are left of search.only. */
	const char *script;
} play;

static char schedule[MAX_STEPS + 1];

static struct thread *thread_of(unsigned int player)
{
	return &threads[1 + player];
}

static unsigned int enabled_players(void)
{
	unsigned int enabled = play.unfinished;

	for (unsigned int i = 0; i < MAX_PLAYERS; i++)
		if (play.players[i].waits && !play.players[i].has_news)
			enabled &= ~(1U << i);
	return enabled;
}

static unsigned int follow_script(unsigned int enabled)
{
	unsigned int player;

	if (!*play.script)
		return (unsigned int)__builtin_ctz(enabled);
	player = (unsigned int)(*play.script++ - 'a');
	require(player < MAX_PLAYERS && (enabled >> player & 1),
		"step %zu of that schedule is for a thread that cannot run", play.steps + 1);
	return player;
}

static void begin_step(void)
{
	const unsigned int enabled = enabled_players();

	play.running = NOBODY;
	if (!enabled || play.steps == MAX_STEPS)
		return;
	play.running = play.script ? follow_script(enabled) : choose(enabled);
	play.step = (struct footprint){ 0 };
	schedule[play.steps++] = (char)('a' + play.running);
}

static void end_step(void)
{
	struct player *player = &play.players[play.running];

	/* Waking up is a step of its own, which depends on whatever could have caused it. */
	if (player->waits) {
		play.step.reads = player->watched;
		*player = (struct player){ 0 };
	} else {
		player->watched |= play.step.reads | play.step.writes;
	}
	for (struct player *other = play.players; other < play.players + MAX_PLAYERS; other++)
		other->has_news |= other != player && (other->watched & play.step.writes);
	if (!play.script)
		step_was(&play.step);
}

/* The running thread chooses its successor, which saves two changes of stack if that is itself. */
static void hand_over(bool waits)
{
	const unsigned int player = play.running;

	if (player != NOBODY) {
		end_step();
		play.players[player].waits = waits;
		begin_step();
	}
	if (player == NOBODY || play.running != player)
		thread_pause();
}

static void on_step(void)
{
	hand_over(false);
}

static void on_wait(void)
{
	hand_over(true);
}

static void on_touch(const void *place, bool writes)
{
	require(play.running != NOBODY && !play.players[play.running].waits,
		"a thread touches something outside any step");
	*(writes ? &play.step.writes : &play.step.reads) |= bit_of_place(place);
}

static enum search_end play_once(const struct program *program, const char *script)
{
	static const struct tracer searcher = { on_step, on_wait, on_touch };

	play = (struct play){ .running = NOBODY, .script = script };
	program->arrange();
	tracer = &searcher;
	for (unsigned int i = 0; i < MAX_PLAYERS && program->bodies[i]; i++) {
		thread_start(thread_of(i), program->bodies[i]);
		thread_run(thread_of(i), UNTIL_DONE);
		play.unfinished |= (unsigned int)!thread_is_done(thread_of(i)) << i;
	}

	for (begin_step(); play.running != NOBODY;) {
		struct thread *thread = thread_of(play.running);

		thread_run(thread, UNTIL_DONE);
		if (thread_is_done(thread)) {
			play.unfinished &= ~(1U << play.running);
			end_step();
			begin_step();
		}
	}
	tracer = NULL;

	if (play.unfinished)
		return enabled_players() ? SEARCH_LIVELOCK : SEARCH_DEADLOCK;
	require(!play.script || !*play.script, "that schedule is longer than the play");
	program->verify();
	return SEARCH_COMPLETE;
}

enum search_end search(const struct program *program, struct search *search)
{
	forget_places();
	choices_begin(!search->unreduced);
	do {
		const enum search_end end = play_once(program, search->only);

		if (end != SEARCH_COMPLETE)
			return end;
		if (play_is_redundant())
			continue;
		if (++search->schedules > search->max_schedules)
			return SEARCH_TOO_LARGE;
		search->steps += play.steps;
		if (search->most_switches < last_switches())
			search->most_switches = last_switches();
	} while (choices_advance());
	return SEARCH_COMPLETE;
}

const char *search_end_text(enum search_end end)
{
	static const char *const texts[] = {
		[SEARCH_COMPLETE] = "complete",
		[SEARCH_DEADLOCK] = "deadlock: every thread that is left waits",
		[SEARCH_LIVELOCK] = "livelock: a play does not end",
		[SEARCH_TOO_LARGE] = "the search has more schedules than its limit",
	};

	return texts[end];
}

const char *last_schedule(void)
{
	schedule[play.steps] = '\0';
	return schedule;
}

unsigned int last_switches(void)
{
	unsigned int switches = 0;

	for (size_t i = 1; i < play.steps; i++)
		switches += schedule[i] != schedule[i - 1];
	return switches;
}
