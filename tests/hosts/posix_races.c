/* SPDX-License-Identifier: MIT */
/*
 * 64 vCPUs count up in guest memory while two threads move its pages, one changes its slots, and
 * one migrates it over and over.
 *
 * A vCPU knows what its own words hold, so it notices poison or a lost write. The migration's copy
 * is built from the log alone, and must equal what the vCPUs know whenever they are paused.
 */
#include <sched.h>

#include "moving_memory.h"

/* The first slot stays put. The second has the rest of the memory, and is moved and reflagged. */
#define FIXED_BLOCKS 4U
#define FIXED_PAGES (FIXED_BLOCKS * PAGES_A_BLOCK)
#define MOVERS 2U
#define ACCESSES_A_BURST 6U
#define MAX_LOG_WORDS 512U

/* TSan makes an access some 20 times slower, and needs fewer to see a race. */
#ifdef __SANITIZE_THREAD__
#define NAP_US 30000U
#define PAUSES 1U
#else
#define NAP_US 6000U
#define PAUSES 4U
#endif

/* The state of the second slot, and of a read-only alias of the first. The rest counts changes. */
#define CHANGING 1U
#define MOVED 2U
#define READ_ONLY 4U
#define ALIASED 8U
#define ONE_CHANGE 16U

static struct slat_posix *posix;
static struct slat_slot *slots[2];
static unsigned int way_to_log;
static uint64_t written[VCPUS][PAGES];
static uint64_t copy[PAGES][VCPUS];

static atomic_ulong slot_state;
static atomic_bool stopping;
/* Relaxed, or they would order the threads for TSan. */
static atomic_ulong bursts, moves, changes;
/* Held shared by each burst of accesses. */
static pthread_rwlock_t running = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static unsigned long add_relaxed(atomic_ulong *counter, unsigned long amount)
{
	return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static uint64_t alias_start(void)
{
	return 2 * far_away();
}

/* vCPUs */

static enum slat_result result_in_state(unsigned long state, unsigned int page, bool elsewhere,
					bool writes)
{
	if (page < FIXED_PAGES && !elsewhere)
		return SLAT_OK;
	if (page < FIXED_PAGES)
		return !(state & ALIASED) ? SLAT_MMIO : writes ? SLAT_DENIED : SLAT_OK;
	if (elsewhere != !!(state & MOVED))
		return SLAT_MMIO;
	return writes && (state & READ_ONLY) ? SLAT_DENIED : SLAT_OK;
}

static void access_a_word(struct slat_vcpu *vcpu, size_t number)
{
	unsigned int page = roll((uint64_t)PAGES), kind = roll(8);
	bool writes = kind < 4, elsewhere = page < FIXED_PAGES ? !roll(4) : roll(2);
	struct slat_gpa gpa = SLAT_GPA(page_offset(page) + number * sizeof(uint64_t));
	uint64_t value = written[number][page] + 1;
	unsigned long state = slot_state;
	enum slat_result result;

	if (elsewhere)
		gpa.value += page < FIXED_PAGES ? alias_start() : far_away();
	if (writes)
		result = slat_vcpu_write(vcpu, gpa, &value, sizeof(value), NULL);
	else if (kind < 7)
		result = slat_vcpu_read(vcpu, gpa, &value, sizeof(value), NULL);
	else
		result = slat_vcpu_fetch(vcpu, gpa, &value, sizeof(value), NULL);

	if ((state == slot_state && !(state & CHANGING)) || (page < FIXED_PAGES && !elsewhere))
		assert_result(result, result_in_state(state, page, elsewhere, writes));
	else if (result != SLAT_MMIO && result != SLAT_DENIED)
		assert_ok(result);

	if (result == SLAT_OK && writes)
		written[number][page] = value;
	require(result != SLAT_OK || value == written[number][page],
		"stale translation: vCPU %zu read %#" PRIx64 " from page %u, not %#" PRIx64, number,
		value, page, written[number][page]);
}

/* An access during which the vCPU is descheduled. */
static void linger_in_a_write(struct slat_vcpu *vcpu, size_t number)
{
	unsigned int page = roll((uint64_t)FIXED_PAGES);
	void *words;

	assert_ok(slat_vcpu_pin(vcpu, SLAT_GPA(page_offset(page)), SLAT_WRITE, &words));
	sched_yield();
	__atomic_store_n((uint64_t *)words + number, ++written[number][page], __ATOMIC_RELAXED);
	slat_vcpu_unpin(vcpu);
}

static void *run_vcpu(void *argument)
{
	size_t number = (uintptr_t)argument;
	struct slat_vcpu *vcpu;

	start_racing(number);
	assert_ok(slat_vcpu_create(posix, NULL, &vcpu));
	while (!stopping) {
		pthread_rwlock_rdlock(&running);
		for (size_t i = 0; i < ACCESSES_A_BURST; i++)
			access_a_word(vcpu, number);
		if (!roll(16))
			linger_in_a_write(vcpu, number);
		pthread_rwlock_unlock(&running);
		add_relaxed(&bursts, 1);
		/* Or the few threads that disturb them would hardly get a CPU. */
		sleep_us((long)roll(NAP_US));
	}
	slat_vcpu_destroy(vcpu);
	return NULL;
}

/* The host's threads */

static void *run_mover(void *seed)
{
	struct slat_posix_thread *thread;

	start_racing((uintptr_t)seed);
	assert_ok(slat_posix_attach(posix, &thread));
	for (; !stopping; sleep_us((long)roll(2000))) {
		if (roll(3))
			move_block(slat_posix_agent(thread), roll(BLOCKS));
		else
			move_page(slat_posix_agent(thread), roll((uint64_t)PAGES));
		add_relaxed(&moves, 1);
	}
	slat_posix_detach(thread);
	return NULL;
}

/* The migration may be starting or stopping the slot's log. */
#define assert_ok_when_free(call)                                                                  \
	do {                                                                                       \
		enum slat_result outcome;                                                          \
		while ((outcome = (call)) == SLAT_SLOT_BUSY)                                       \
			sleep_us(200);                                                             \
		assert_ok(outcome);                                                                \
	} while (0)

static void change_slots(struct slat_agent *agent, unsigned int change, struct slat_slot **alias)
{
	const unsigned long next = (slot_state ^ change) + ONE_CHANGE;
	const uint64_t start = FIXED_BLOCKS * span(1) + (next & MOVED ? far_away() : 0);

	slot_state |= CHANGING;
	if (change == MOVED)
		assert_ok_when_free(slat_slot_move(agent, slots[1], SLAT_GPA(start)));
	else if (change == READ_ONLY)
		assert_ok_when_free(slat_slot_set_flags(
			agent, slots[1], next & READ_ONLY ? SLAT_SLOT_READ_ONLY : 0));
	else if (next & ALIASED)
		*alias = add_slot(agent, SLAT_RANGE(alias_start(), FIXED_BLOCKS * span(1)), 0,
				  SLAT_SLOT_READ_ONLY);
	else
		assert_ok(slat_slot_delete(agent, *alias));
	slot_state = next;
}

static void *run_changer(void *seed)
{
	static const unsigned int cycle[] = { ALIASED, READ_ONLY, READ_ONLY, MOVED };
	struct slat_posix_thread *thread;
	struct slat_slot *alias = NULL;

	start_racing((uintptr_t)seed);
	assert_ok(slat_posix_attach(posix, &thread));
	for (size_t step = 0; !stopping; step++) {
		change_slots(slat_posix_agent(thread), cycle[step % COUNT_OF(cycle)], &alias);
		add_relaxed(&changes, 1);
		sleep_us((long)roll(4000));
	}
	slat_posix_detach(thread);
	return NULL;
}

/* The migration */

static void let_others_run(void)
{
	const unsigned long enough_bursts = add_relaxed(&bursts, 0) + VCPUS / 2;
	const unsigned long enough_moves = add_relaxed(&moves, 0) + 1;

	while (add_relaxed(&bursts, 0) < enough_bursts || add_relaxed(&moves, 0) < enough_moves)
		sleep_us(300);
}

static void take_as_a_list(struct slat_agent *agent, struct slat_slot *slot, uint64_t *bitmap)
{
	uint64_t pages[4];

	memset(bitmap, 0, slat_log_words(slot) * sizeof(*bitmap));
	for (size_t first = 0, count = COUNT_OF(pages); count == COUNT_OF(pages);) {
		assert_ok(slat_log_take(agent, slot, first, pages, &count));
		for (size_t i = 0; i < count; first = pages[i++] + 1)
			bitmap[pages[i] / 64] |= BIT(pages[i] % 64);
	}
}

static void copy_logged_pages(struct slat_posix_thread *thread)
{
	struct slat_agent *agent = slat_posix_agent(thread);
	uint64_t bitmaps[COUNT_OF(slots)][MAX_LOG_WORDS];

	/* The other ways must do without. What is left over only adds pages to a later log. */
	if (way_to_log & SLAT_LOG_DIRTY_BITS)
		slat_posix_drain_pml(thread);
	for (size_t i = 0; i < COUNT_OF(slots); i++) {
		size_t words = slat_log_words(slots[i]);

		require(words <= MAX_LOG_WORDS, "raise MAX_LOG_WORDS");
		if (roll(2)) {
			take_as_a_list(agent, slots[i], bitmaps[i]);
			continue;
		}
		assert_ok(slat_log_fetch(agent, slots[i], 0, words, bitmaps[i]));
		assert_ok(slat_log_clear(agent, slots[i], 0, words, bitmaps[i]));
	}
	for (unsigned int page = 0; page < PAGES; page++) {
		uint64_t bit = page_offset(page % FIXED_PAGES) / span(0);

		if (bitmaps[page / FIXED_PAGES][bit / 64] & BIT(bit % 64))
			copy_page(page, copy[page]);
	}
}

static void pause_and_verify(struct slat_posix_thread *thread)
{
	pthread_rwlock_wrlock(&running);
	copy_logged_pages(thread);
	for (unsigned int page = 0; page < PAGES; page++)
		for (size_t vcpu = 0; vcpu < VCPUS; vcpu++)
			require(copy[page][vcpu] == written[vcpu][page],
				"the log missed vCPU %zu's write %" PRIu64 " to page %u", vcpu,
				written[vcpu][page], page);
	expect_valid(slat_posix_agent(thread));
	pthread_rwlock_unlock(&running);
}

static void migrate(struct slat_posix_thread *thread, unsigned int flags)
{
	struct slat_agent *agent = slat_posix_agent(thread);

	way_to_log = flags;
	let_others_run();
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		assert_ok_when_free(slat_log_start(agent, slots[i], flags));
	for (unsigned int page = 0; page < PAGES; page++)
		copy_page(page, copy[page]);

	/* A page that was missed stays wrong only until its next write, so check often. */
	for (size_t round = 0; round < PAUSES; round++) {
		let_others_run();
		if (round % 2 == 0) {
			copy_logged_pages(thread);
			let_others_run();
		}
		pause_and_verify(thread);
	}
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		assert_ok_when_free(slat_log_stop(agent, slots[i]));
}

static void race(uint64_t round)
{
	static const unsigned int ways[] = { 0, SLAT_LOG_DIRTY_BITS, SLAT_LOG_SCAN };
	const struct slat_posix_config config = {
		.size = sizeof(config),
		.format = arch_format(),
		.tree_flags = round % 2 ? SLAT_TREE_NX_HUGE_PAGES : 0,
		.flags = (arch->dirty_bit ? SLAT_POSIX_PML : 0) |
			 (round % 3 == 2 ? SLAT_POSIX_NO_MEMBARRIER : 0),
		.find_page = find_moving_page,
		.find_resident_pages = find_moving_pages,
	};
	const uint64_t border = FIXED_BLOCKS * span(1);
	pthread_t threads[VCPUS + MOVERS + 1];
	struct slat_posix_thread *thread;
	struct slat_vm_stats stats;

	create_moving_memory();
	memset(written, 0, sizeof(written));
	slot_state = bursts = moves = changes = 0;
	stopping = false;
	assert_ok(slat_posix_create(&config, &posix));
	assert_ok(slat_posix_attach(posix, &thread));
	slots[0] = add_slot(slat_posix_agent(thread), SLAT_RANGE(0, border), 0, 0);
	slots[1] = add_slot(slat_posix_agent(thread), SLAT_RANGE(border, BLOCKS * span(1) - border),
			    border, 0);
	for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
		threads[i] = start_thread(i < VCPUS	       ? run_vcpu
					  : i < VCPUS + MOVERS ? run_mover
							       : run_changer,
					  (void *)i);

	/* Every way to log, and again until the slots have been through every change. */
	do {
		for (size_t i = 0; i < (arch->dirty_bit ? COUNT_OF(ways) : 1); i++) {
			migrate(thread, ways[i]);
			migrate(thread, ways[i] | SLAT_LOG_SPLIT_EAGERLY);
		}
	} while (add_relaxed(&changes, 0) < 8);

	stopping = true;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	stats = vm_stats(slat_posix_vm(posix));
	print_message("%lu accesses, %" PRIu64 " faults, %" PRIu64 " mapped ahead, %" PRIu64
		      " retries, %" PRIu64 " flushes, %lu moves, %lu slot changes\n",
		      bursts * ACCESSES_A_BURST, stats.faults, stats.mapped_ahead, stats.retries,
		      stats.flushes, moves, changes);
	slat_posix_detach(thread);
	assert_ok(slat_posix_destroy(posix));
	destroy_moving_memory();
}

static void vcpus_race_with_moves_logs_and_slot_changes(void)
{
	static uint64_t round;

	start_racing(UINT32_MAX);
	for (uint64_t left = setting("SLAT_TEST_SCALE", 1); left; left--)
		race(round++);
}

const struct host_test posix_races[] = {
	ON_EACH_FORMAT(vcpus_race_with_moves_logs_and_slot_changes),
	END_OF_TESTS,
};
