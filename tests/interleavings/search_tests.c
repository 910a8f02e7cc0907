/* SPDX-License-Identifier: MIT */
/* The search itself: against known counts, against the unreduced search, and on threads that fail.
 */
#include <string.h>

#include "formats.h"
#include "hardware/random.h"
#include "pairing.h"

#define NO_LIMIT UINT64_MAX
#define WORDS 3U
#define MAX_INSTRUCTIONS 4U
#define MAX_RESULTS 4096U
#define RANDOM_PROGRAMS 600U

/* Sets of results */

static struct results {
	size_t count;
	uint64_t values[MAX_RESULTS];
} states, classes;

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = 31 * hash + value;
	return random_below(&hash, UINT64_MAX);
}

/* Sorted, so that equal sets are equal arrays. */
static void add_result(struct results *results, uint64_t value)
{
	size_t i = 0;

	while (i < results->count && results->values[i] < value)
		i++;
	if (i < results->count && results->values[i] == value)
		return;
	require(results->count < MAX_RESULTS, "raise MAX_RESULTS");
	memmove(&results->values[i + 1], &results->values[i],
		(results->count++ - i) * sizeof(value));
	results->values[i] = value;
}

static void expect_states(const struct results *wanted)
{
	assert_int_equal(states.count, wanted->count);
	assert_memory_equal(states.values, wanted->values, states.count * sizeof(uint64_t));
}

/* Toy threads, with a register each */

enum opcode {
	STOP,
	LOAD,
	/* Stores the register plus 1. */
	STORE,
	/* The same, but only if the word is what the register holds. */
	SWAP,
	/* Loads, and skips the next instruction unless it is 0. */
	BRANCH,
	/* Those from here on can wait: until the word is not 0; or until it is, to make it 1. */
	AWAIT,
	LOCK,
	UNLOCK,
	/* Loads until the word is not 0, without saying that it waits. */
	POLL,
};

static struct code {
	struct instruction {
		enum opcode opcode;
		unsigned int word;
	} of[MAX_PLAYERS][MAX_INSTRUCTIONS + 1];
} code;

static struct toy {
	uint64_t words[WORDS];
	/* For each thread, a hash of what it has loaded, and of how many stores each access
	 * followed. */
	uint64_t seen[MAX_PLAYERS];
	uint64_t order[MAX_PLAYERS];
	uint64_t stores[WORDS];
} toy;

static size_t own_index(void)
{
	return (size_t)(me - &threads[1]);
}

static uint64_t access_word(unsigned int word)
{
	trace_step();
	trace_read(&toy.words[word]);
	toy.order[own_index()] = mix(toy.order[own_index()], toy.stores[word]);
	return toy.words[word];
}

static void store(unsigned int word, uint64_t value)
{
	trace_write(&toy.words[word]);
	toy.words[word] = value;
	toy.stores[word]++;
}

static void interpret(void)
{
	const struct instruction *next = code.of[own_index()];
	uint64_t held = 0;

	while (next->opcode != STOP) {
		const struct instruction now = *next++;
		uint64_t value = access_word(now.word);

		while (now.opcode == LOCK ? value != 0
					  : (now.opcode == AWAIT || now.opcode == POLL) && !value) {
			if (now.opcode != POLL)
				thread_wait();
			value = access_word(now.word);
		}
		if (now.opcode == STORE || (now.opcode == SWAP && value == held))
			store(now.word, held + 1);
		else if (now.opcode == LOCK || now.opcode == UNLOCK)
			store(now.word, now.opcode == LOCK);
		else
			held = value;
		next += now.opcode == BRANCH && value && next->opcode != STOP;
		toy.seen[own_index()] = mix(toy.seen[own_index()], held);
	}
}

static void clear_toy(void)
{
	threads_reset();
	toy = (struct toy){ 0 };
}

/* Optional. Notes the schedules that it is true after. */
static bool (*is_wrong)(void);
static char wrong_schedule[MAX_STEPS + 1];
static unsigned int fewest_wrong_switches;

static void note_toy(void)
{
	uint64_t state = 0, class = 0;

	for (unsigned int i = 0; i < WORDS; i++)
		state = mix(state, toy.words[i]);
	for (unsigned int i = 0; i < MAX_PLAYERS; i++) {
		state = mix(state, toy.seen[i]);
		class = mix(class, toy.order[i]);
	}
	add_result(&states, state);
	add_result(&classes, class);
	if (is_wrong && is_wrong() && last_switches() < fewest_wrong_switches) {
		fewest_wrong_switches = last_switches();
		memcpy(wrong_schedule, last_schedule(), strlen(last_schedule()) + 1);
	}
}

static enum search_end search_toy(struct search *how)
{
	const struct program program = { clear_toy, { interpret, interpret, interpret }, note_toy };

	states.count = classes.count = 0;
	fewest_wrong_switches = ~0U;
	return search(&program, how);
}

static uint64_t count_schedules(bool unreduced)
{
	struct search how = { .unreduced = unreduced, .max_schedules = NO_LIMIT };

	assert_int_equal(search_toy(&how), SEARCH_COMPLETE);
	return how.schedules;
}

static enum search_end end_of_search(uint64_t max_schedules)
{
	return search_toy(&(struct search){ .max_schedules = max_schedules });
}

static void store_thrice_each(bool apart)
{
	code = (struct code){ 0 };
	for (unsigned int thread = 0; thread < MAX_PLAYERS; thread++)
		for (unsigned int i = 0; i < 3; i++)
			code.of[thread][i] = (struct instruction){ STORE, apart ? thread : 0 };
}

static void counts_are_the_known_ones(void **state)
{
	/* 9! / (3! 3! 3!) */
	const uint64_t shuffles = 1680;

	(void)state;
	store_thrice_each(true);
	assert_int_equal(count_schedules(true), shuffles);
	assert_int_equal(count_schedules(false), 1);
	store_thrice_each(false);
	assert_int_equal(count_schedules(false), shuffles);

	/* Each load comes before the store or after it. */
	code = (struct code){ { { { STORE, 0 } }, { { LOAD, 0 } }, { { LOAD, 0 } } } };
	assert_int_equal(count_schedules(true), 6);
	assert_int_equal(count_schedules(false), 4);
}

static void make_up_code(uint64_t seed, bool waits)
{
	code = (struct code){ 0 };
	for (unsigned int thread = 0; thread < MAX_PLAYERS; thread++)
		for (uint64_t i = waits ? 2 : 2 + random_below(&seed, 2); i--;)
			code.of[thread][i] = (struct instruction){
				(enum opcode)(LOAD + random_below(&seed, waits ? UNLOCK : BRANCH)),
				(unsigned int)random_below(&seed, waits ? 2 : WORDS)
			};
}

static void reduction_plays_each_class_once(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < RANDOM_PROGRAMS / 3; seed++) {
		static struct results all;
		size_t class_count;

		make_up_code(seed, false);
		count_schedules(true);
		all = states;
		class_count = classes.count;
		assert_int_equal(count_schedules(false), class_count);
		assert_int_equal(classes.count, class_count);
		expect_states(&all);
	}
}

static void reduction_misses_no_state_or_deadlock_of_threads_that_wait(void **state)
{
	size_t deadlocks = 0;

	(void)state;
	for (uint64_t seed = 0; seed < RANDOM_PROGRAMS; seed++) {
		static struct results all;
		enum search_end end;

		make_up_code(seed, true);
		end = search_toy(&(struct search){ .unreduced = true, .max_schedules = NO_LIMIT });
		all = states;
		assert_int_equal(end_of_search(NO_LIMIT), end);
		if (end == SEARCH_COMPLETE)
			expect_states(&all);
		deadlocks += end == SEARCH_DEADLOCK;
	}
	assert_in_range(deadlocks, RANDOM_PROGRAMS / 10, RANDOM_PROGRAMS - RANDOM_PROGRAMS / 10);
}

static bool an_increment_was_lost(void)
{
	return toy.words[1] != 2;
}

static void lock_is_waited_for_and_excludes(void **state)
{
	(void)state;
	is_wrong = an_increment_was_lost;
	code = (struct code){ { { { LOCK, 0 }, { LOAD, 1 }, { STORE, 1 }, { UNLOCK, 0 } } } };
	memcpy(code.of[1], code.of[0], sizeof(code.of[0]));
	count_schedules(false);
	assert_int_equal(states.count, 2);
	assert_int_equal(fewest_wrong_switches, ~0U);

	code.of[1][0].word = code.of[1][3].word = 2;
	count_schedules(false);
	assert_int_not_equal(fewest_wrong_switches, ~0U);
}

static bool the_count_came_to_four(void)
{
	return toy.words[2] == 4;
}

/* Each must read what the other has just stored, in turns: a, b, a, b. */
static void bug_behind_three_switches_is_found_and_played_again(void **state)
{
	struct search again = { .max_schedules = 1, .only = wrong_schedule };

	(void)state;
	is_wrong = the_count_came_to_four;
	code = (struct code){ { { { STORE, 0 }, { LOAD, 1 }, { STORE, 0 } },
				{ { LOAD, 0 }, { STORE, 1 }, { LOAD, 0 }, { STORE, 2 } } } };
	count_schedules(true);
	assert_int_equal(fewest_wrong_switches, 3);
	count_schedules(false);
	assert_int_equal(fewest_wrong_switches, 3);

	is_wrong = NULL;
	assert_int_equal(search_toy(&again), SEARCH_COMPLETE);
	assert_true(the_count_came_to_four());
}

static void search_that_cannot_finish_says_why(void **state)
{
	(void)state;
	code = (struct code){ { { { LOCK, 0 }, { LOCK, 1 }, { UNLOCK, 1 }, { UNLOCK, 0 } },
				{ { LOCK, 1 }, { LOCK, 0 }, { UNLOCK, 0 }, { UNLOCK, 1 } } } };
	assert_int_equal(end_of_search(NO_LIMIT), SEARCH_DEADLOCK);

	code = (struct code){ { { { POLL, 0 } } } };
	assert_int_equal(end_of_search(NO_LIMIT), SEARCH_LIVELOCK);

	store_thrice_each(false);
	assert_int_equal(end_of_search(1680), SEARCH_COMPLETE);
	assert_int_equal(end_of_search(1679), SEARCH_TOO_LARGE);
}

/* The engine */

/* The tree, the reports, and what each CPU has cached, in whatever order. */
static void note_machine(void)
{
	uint64_t state = mix(tree_fingerprint(), reported_dirty_bytes() + outcome.found_young);

	for (unsigned int cpu = 0; cpu < CPU_COUNT; cpu++)
		for (size_t i = 0; i < machine.cpus[cpu].cached; i++) {
			const struct cached *cached = &machine.cpus[cpu].cache[i];

			state += mix(mix(cached->gpa + cached->level, cached->entry.allowed),
				     2 * cpu + cached->dirty);
		}
	add_result(&states, state);
}

static struct pair pair_named(const char *const *names, bool with_guest)
{
	struct pair pair = {
		starts, { operations, operations }, with_guest, .observe = note_machine
	};

	while (strcmp(pair.start->name, names[0]) != 0)
		pair.start++;
	for (unsigned int i = 0; i < 2; i++)
		while (strcmp(pair.operations[i]->name, names[1 + i]) != 0)
			pair.operations[i]++;
	return pair;
}

static void reduction_misses_no_state_of_the_engine(void **state)
{
	static const struct {
		const char *format;
		const char *names[3];
		bool with_guest;
	} cases[] = {
		{ "tiny_ept4", { "dirty_leaf", "harvest", "split" }, false },
		{ "tiny_ept4", { "clean_leaf", "age", "guest" }, true },
		{ "tiny_ept4", { "clean_table", "drop", "guest" }, false },
		{ "tiny_ept4", { "dirty_table", "harvest", "guest" }, true },
		{ "tiny_ept4", { "clean_leaf", "unmap", "guest" }, false },
		{ "tiny_arm64_4k40", { "clean_leaf", "split", "guest" }, true },
		{ "tiny_arm64_4k40", { "protected_leaf", "split", "fast_fault" }, false },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct pair pair = pair_named(cases[i].names, cases[i].with_guest);
		struct search whole = { .unreduced = true, .max_schedules = NO_LIMIT };
		struct search reduced = { .max_schedules = NO_LIMIT };
		static struct results all;

		assert_true(use_format(cases[i].format));
		states.count = 0;
		search_pair(&pair, &whole);
		all = states;
		states.count = 0;
		search_pair(&pair, &reduced);
		expect_states(&all);
		assert_true(all.count > 1 && reduced.schedules < whole.schedules);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_are_the_known_ones),
		cmocka_unit_test(reduction_plays_each_class_once),
		cmocka_unit_test(reduction_misses_no_state_or_deadlock_of_threads_that_wait),
		cmocka_unit_test(lock_is_waited_for_and_excludes),
		cmocka_unit_test(bug_behind_three_switches_is_found_and_played_again),
		cmocka_unit_test(search_that_cannot_finish_says_why),
		cmocka_unit_test_teardown(reduction_misses_no_state_of_the_engine,
					  clean_up_after_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
