/* SPDX-License-Identifier: MIT */
/*
 * Pre-copy live migration of running software vCPUs: copy all of memory, then what the log says was
 * written since, and stop the guest only for the last round. The copy is then verified.
 */
#include <pthread.h>
#include <slat/softmmu.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE ((size_t)4096)
#define HUGE_PAGE (512 * PAGE)
#define PAGES ((size_t)8192)
#define LOG_WORDS (PAGES / 64)
#define HOT_PAGES 128U
#define VCPUS 4U
#define LIVE_ROUNDS 4U
/* How much the guest does while a round is "on the wire". */
#define WRITES_A_ROUND 20000U
#define EXIT_USAGE 2

static const char usage[] =
	"usage: migrate [--pml | --scan] [--lose-a-page]\n"
	"  --pml          log by the vCPUs' buffers instead of write-protection\n"
	"  --scan         log by reading the dirty bits in the tables\n"
	"  --lose-a-page  leave one logged page out, to see the verification fail\n";

static struct slat_posix *posix;
static struct slat_posix_thread *migrator;
static struct slat_slot *slot;
static uint64_t *source, *destination;
static atomic_bool stopping;
static atomic_ulong writes;

static _Noreturn void fail(const char *cause)
{
	fprintf(stderr, "migrate: %s\n", cause);
	exit(EXIT_FAILURE);
}

static void check(enum slat_result result)
{
	if (result != SLAT_OK)
		fail(slat_result_text(result));
}

/* The guest: writes ever new values, mostly to a few hot pages. */
static void *run_vcpu(void *number)
{
	uint64_t random = (uintptr_t)number;
	struct slat_vcpu *vcpu;

	check(slat_vcpu_create(posix, NULL, &vcpu));
	while (!stopping) {
		size_t bytes = (writes++ % 1024 ? HOT_PAGES : PAGES) * PAGE;

		random = random * 6364136223846793005U + 1442695040888963407U;
		check(slat_vcpu_write(vcpu, SLAT_GPA((random >> 32) * 8 % bytes), &random,
				      sizeof(random), NULL));
	}
	slat_vcpu_destroy(vcpu);
	return NULL;
}

static void let_guest_run(void)
{
	const struct timespec pause = { .tv_nsec = 100000 };

	for (unsigned long goal = writes + WRITES_A_ROUND; writes < goal;)
		nanosleep(&pause, NULL);
}

/* The guest may be writing to the page. If it is, the page is in the log again. */
static void copy_page(size_t page)
{
	for (size_t word = page * PAGE / 8; word < (page + 1) * PAGE / 8; word++)
		destination[word] = __atomic_load_n(&source[word], __ATOMIC_RELAXED);
}

/* Fetch, clear, and only then copy: a write after the clear is logged anew. */
static size_t copy_logged_pages(size_t pages_to_lose)
{
	struct slat_agent *agent = slat_posix_agent(migrator);
	uint64_t bitmap[LOG_WORDS];
	size_t pages = 0;

	slat_posix_drain_pml(migrator);
	check(slat_log_fetch(agent, slot, 0, LOG_WORDS, bitmap));
	check(slat_log_clear(agent, slot, 0, LOG_WORDS, bitmap));
	for (size_t page = 0; page < PAGES; page++)
		if ((bitmap[page / 64] >> page % 64 & 1) && ++pages > pages_to_lose)
			copy_page(page);
	return pages;
}

static size_t count_differing_pages(void)
{
	size_t pages = 0;

	for (size_t word = 0; word < PAGES * PAGE / 8; word += PAGE / 8)
		pages += memcmp(&source[word], &destination[word], PAGE) != 0;
	return pages;
}

static void create_guest(bool pml)
{
	const struct slat_posix_config config = {
		.size = sizeof(config),
		.flags = pml ? SLAT_POSIX_PML : 0,
		.page_bytes = HUGE_PAGE,
	};
	struct slat_slot_config ram = { .size = sizeof(ram), .range = SLAT_RANGE(0, PAGES * PAGE) };

	source = aligned_alloc(HUGE_PAGE, PAGES * PAGE);
	destination = malloc(PAGES * PAGE);
	if (!source || !destination)
		fail("no memory for the guest and its copy");
	ram.hva = SLAT_HVA((uintptr_t)memset(source, 0, PAGES * PAGE));

	check(slat_posix_create(&config, &posix));
	check(slat_posix_attach(posix, &migrator));
	check(slat_slot_add(slat_posix_agent(migrator), &ram, &slot));
}

static void migrate(const pthread_t *vcpus, unsigned int way, bool lose_a_page)
{
	check(slat_log_start(slat_posix_agent(migrator), slot, way));
	for (size_t page = 0; page < PAGES; page++)
		copy_page(page);
	printf("round 0: %zu pages\n", PAGES);
	let_guest_run();

	for (unsigned int round = 1; round <= LIVE_ROUNDS; round++) {
		printf("round %u: %zu pages\n", round, copy_logged_pages(0));
		let_guest_run();
	}

	stopping = true;
	for (size_t i = 0; i < VCPUS; i++)
		pthread_join(vcpus[i], NULL);
	printf("stopped: %zu pages\n", copy_logged_pages(lose_a_page));
}

int main(int argc, char **argv)
{
	unsigned int way = SLAT_LOG_SPLIT_EAGERLY;
	bool lose_a_page = false;
	pthread_t vcpus[VCPUS];
	size_t differing;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--pml")) {
			way = SLAT_LOG_SPLIT_EAGERLY | SLAT_LOG_DIRTY_BITS;
		} else if (!strcmp(argv[i], "--scan")) {
			way = SLAT_LOG_SCAN;
		} else if (!strcmp(argv[i], "--lose-a-page")) {
			lose_a_page = true;
		} else {
			fprintf(stderr, "migrate: unknown option %s\n%s", argv[i], usage);
			return EXIT_USAGE;
		}
	}

	create_guest(way & SLAT_LOG_DIRTY_BITS);
	for (uintptr_t i = 0; i < VCPUS; i++)
		if (pthread_create(&vcpus[i], NULL, run_vcpu, (void *)i))
			fail("cannot start a vCPU's thread");
	let_guest_run();
	migrate(vcpus, way, lose_a_page);

	differing = count_differing_pages();
	printf("%zu of %zu pages differ, after %lu writes\n", differing, PAGES, writes);

	slat_posix_detach(migrator);
	check(slat_posix_destroy(posix));
	free(source);
	free(destination);
	return differing ? EXIT_FAILURE : EXIT_SUCCESS;
}
