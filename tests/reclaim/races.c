/* SPDX-License-Identifier: MIT */
/* Real threads on a swap. */
#include <semaphore.h>

#include "swapped_guest.h"

#define GUESTS 2U
#define PAGES 256U
/* Two vCPUs and the host write to each guest. Each has its own words in every page. */
#define WRITERS 3U
#define HOST_WRITER 2U
#define PLACES 4U

static struct swapped_guest guests[GUESTS];
static uint64_t evictions_wanted;

struct writer {
	const struct swapped_guest *guest;
	struct slat_vcpu *vcpu;
	unsigned int number;
	pthread_t thread;
	uint64_t written[PAGES][PLACES];
};

static bool has_evicted_enough(void)
{
	return swap_stats().evicted_bytes / span(0) >= evictions_wanted;
}

static uint64_t offset_of(const struct writer *writer, size_t page, size_t place)
{
	return page * span(0) + place * (span(0) / PLACES) + writer->number * sizeof(uint64_t);
}

/* Checks what the writer left in a word, and replaces it. */
static void rewrite(struct writer *writer, size_t page, size_t place)
{
	const uint64_t offset = offset_of(writer, page, place), value = roll(UINT64_MAX);
	uint64_t found;

	if (writer->vcpu) {
		assert_ok(slat_vcpu_read(writer->vcpu, SLAT_GPA(offset), &found, 8, NULL));
		assert_ok(slat_vcpu_write(writer->vcpu, SLAT_GPA(offset), &value, 8, NULL));
	} else {
		uint64_t *word = (uint64_t *)(writer->guest->ram + offset);

		assert_ok(slat_swap_pin(writer->guest->posix, word, 8));
		found = *word;
		*word = value;
		assert_ok(slat_swap_unpin(writer->guest->posix, word, 8));
	}
	require(found == writer->written[page][place], "writer %u lost a write to page %zu",
		writer->number, page);
	writer->written[page][place] = value;
}

static void *write_at_random(void *argument)
{
	struct writer *writer = argument;

	start_racing((uint64_t)(writer->guest - guests) * WRITERS + writer->number);
	while (!has_evicted_enough())
		for (size_t page = roll(PAGES), count = 1 + roll(48); count--; page++)
			rewrite(writer, page % PAGES, roll(PLACES));
	return NULL;
}

/* Everything else that may run beside them, with a third VM that comes and goes. */
static void keep_house(void)
{
	struct slat_reclaim_stats stats = { .size = sizeof(stats) };
	struct swapped_guest visitor;
	uint8_t ages[PAGES];

	start_swapped_guest(&visitor, 8, span(0), (struct slat_reclaim_vm_config){ 0 });
	write_pages(&visitor, 1);
	assert_ok(slat_swap_age(swap, roll(2) ? SLAT_RECLAIM_EVERYWHERE : 0));
	assert_ok(slat_swap_trim(swap, (PAGES - roll(PAGES / 4)) * span(0)));
	assert_ok(slat_swap_ages(guests[1].posix, guests[1].ram, PAGES * span(0), ages));
	assert_ok(slat_swap_vm_stats(guests[0].posix, &stats));
	assert_true(stats.resident_bytes >= PAGES / 4 * span(0));
	assert_true(swap_stats().resident_bytes <= PAGES * span(0));
	check_pages(&visitor, 1);
	stop_swapped_guest(&visitor);
	sleep_us(2000);
}

/* Every word of every page: those that nobody wrote are still zero. */
static void check_guest(const struct swapped_guest *guest, const struct writer writers[WRITERS])
{
	uint64_t *wanted = calloc(1, span(0));

	for (size_t page = 0; page < PAGES; page++) {
		const char *memory = guest->ram + page * span(0);

		for (const struct writer *writer = writers; writer < writers + WRITERS; writer++)
			for (size_t place = 0; place < PLACES; place++)
				wanted[offset_of(writer, 0, place) / 8] =
					writer->written[page][place];
		assert_ok(slat_swap_pin(guest->posix, memory, span(0)));
		require(!memcmp(memory, wanted, span(0)), "page %zu reads back wrong", page);
		assert_ok(slat_swap_unpin(guest->posix, memory, span(0)));
	}
	free(wanted);
}

static void every_page_reads_back_after_evictions_under_racing_writers(void)
{
	static struct writer writers[GUESTS][WRITERS];

	evictions_wanted = setting("SLAT_TEST_EVICTIONS", 1500);
	start_racing(100);
	start_swap(PAGES * span(0), SLAT_SWAP_CACHED);
	for (size_t i = 0; i < GUESTS; i++)
		start_swapped_guest(
			&guests[i], PAGES, span(0),
			(struct slat_reclaim_vm_config){ .minimum = i ? 0 : PAGES / 4 * span(0) });
	for (size_t page = 0; page < PAGES / 4; page++)
		assert_ok(try_check_page(&guests[0], page, 0));

	for (size_t i = 0; i < GUESTS; i++) {
		for (unsigned int number = 0; number < WRITERS; number++) {
			struct writer *writer = &writers[i][number];

			*writer = (struct writer){ .guest = &guests[i], .number = number };
			if (number != HOST_WRITER)
				assert_ok(slat_vcpu_create(guests[i].posix, NULL, &writer->vcpu));
			writer->thread = start_thread(write_at_random, writer);
		}
	}
	do
		keep_house();
	while (!has_evicted_enough());

	for (size_t i = 0; i < GUESTS; i++) {
		for (unsigned int number = 0; number < WRITERS; number++) {
			pthread_join(writers[i][number].thread, NULL);
			slat_vcpu_destroy(writers[i][number].vcpu);
		}
	}
	print_message("%" PRIu64 " evictions\n", swap_stats().evicted_bytes / span(0));
	for (size_t i = 0; i < GUESTS; i++) {
		check_guest(&guests[i], writers[i]);
		stop_swapped_guest(&guests[i]);
	}
	stop_swap();
}

static sem_t walk_began, walk_may_end;

static void stall(void *context, struct slat_agent *agent, struct slat_hva start, uint64_t bytes,
		  unsigned int flags, struct slat_aging *aging)
{
	if (atomic_exchange((atomic_bool *)context, false)) {
		sem_post(&walk_began);
		sem_wait(&walk_may_end);
	}
	assert_ok(slat_vm_age_host(agent, start, bytes, flags, aging));
}

static void *walk(void *unused)
{
	assert_ok(slat_swap_age(swap, SLAT_RECLAIM_EVERYWHERE));
	return unused;
}

/* If it waited, this would never end. */
static void a_fault_does_not_wait_for_a_walk(void)
{
	atomic_bool stalls = false;
	pthread_t walker;

	sem_init(&walk_began, 0, 0);
	sem_init(&walk_may_end, 0, 0);
	start_swap(0, SLAT_SWAP_CACHED);
	start_swapped_guest(guests, 8, span(0),
			    (struct slat_reclaim_vm_config){ .age = stall, .context = &stalls });
	write_pages(guests, 1);
	assert_ok(slat_swap_trim(swap, span(0)));

	stalls = true;
	walker = start_thread(walk, NULL);
	sem_wait(&walk_began);
	check_pages(guests, 1);
	assert_int_equal(swap_stats().loaded_bytes, 7 * span(0));
	sem_post(&walk_may_end);
	pthread_join(walker, NULL);
	stop_swapped_guest(guests);
	stop_swap();
}

static const struct host_test swap_races[] = {
	ON_EACH_FORMAT(every_page_reads_back_after_evictions_under_racing_writers),
	ONCE(a_fault_does_not_wait_for_a_walk),
	END_OF_TESTS,
};

const struct host_test *const test_lists[] = { swap_races, NULL };
