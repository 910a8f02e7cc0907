// SPDX-License-Identifier: MIT
/*
 * The only process of the demo's guest: a thread on each vCPU checks and rewrites its memory.
 *
 * A page's content follows from its number and from how often it was rewritten, and that follows
 * from one counter. So a stale page is caught as surely as a damaged or misplaced one.
 *
 * Commands, one a line on standard input:
 *   verify      checks every page, and answers "guest: intact REWRITES" or "guest: corrupt ..."
 *   drop-write  leaves out one rewrite, as a lost dirty bit would, to show that verify can fail
 *   rest        from now on, touches the pages only when told to
 *   rewrite     checks and rewrites every page once
 *   sprint      from now on, dirties pages as fast as it can, and leaves their content as it is
 *   progress    answers "guest: dirtied PAGES PAGES", with what each vCPU's sprint has done so far
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORKERS 2
#define PAGE_WORDS 512
#ifndef WORKER_PAGES
#define WORKER_PAGES 12288
#endif
/* Pausing leaves the lab's two CPUs some time for QEMU and for reclaim. */
#define BURST_PAGES 128
#define PAUSE_MICROSECONDS 40000

struct page {
	volatile uint64_t words[PAGE_WORDS];
};

struct worker {
	struct page *pages;
	size_t number;
	/* Counts the first filling too. Page writes % WORKER_PAGES is the next one. */
	_Atomic uint64_t writes;
	_Atomic uint64_t dirtied;
	/* Set by the main thread, and cleared by the worker when it has done it. */
	atomic_bool must_verify;
	atomic_bool must_drop_write;
	atomic_bool must_rest;
	atomic_bool must_rewrite;
};

static struct worker workers[WORKERS];
static atomic_bool corrupt;
static atomic_bool sprinting;

static uint64_t first_word(const struct worker *worker, uint64_t write)
{
	return (write * WORKERS + worker->number + 1) * 0x9e3779b97f4a7c15;
}

static uint64_t next_word(uint64_t word)
{
	return word * 6364136223846793005 + 1442695040888963407;
}

static void write_page(struct worker *worker, uint64_t write)
{
	struct page *page = &worker->pages[write % WORKER_PAGES];
	uint64_t word = first_word(worker, write);

	for (size_t i = 0; i < PAGE_WORDS; i++, word = next_word(word))
		page->words[i] = word;
}

/* Checks that the page still holds what that write put there. Reports only the first damage. */
static void check_page(const struct worker *worker, uint64_t write)
{
	const struct page *page = &worker->pages[write % WORKER_PAGES];
	uint64_t word = first_word(worker, write);

	for (size_t i = 0; i < PAGE_WORDS; i++, word = next_word(word)) {
		uint64_t found = page->words[i];

		if (found != word && !atomic_exchange(&corrupt, true))
			printf("guest: damage at %p: %016" PRIx64 " in place of %016" PRIx64 "\n",
			       (const void *)&page->words[i], found, word);
	}
}

static void check_all_pages(const struct worker *worker)
{
	uint64_t end = worker->writes;

	for (uint64_t write = end - WORKER_PAGES; write < end; write++)
		check_page(worker, write);
}

/* Checking first keeps a rewrite from covering up damage. */
static void rewrite_next_page(struct worker *worker)
{
	uint64_t write = worker->writes++;

	check_page(worker, write - WORKER_PAGES);
	if (!atomic_exchange(&worker->must_drop_write, false))
		write_page(worker, write);
}

static void rewrite_pages(struct worker *worker, size_t pages)
{
	while (pages--)
		rewrite_next_page(worker);
}

static void dirty_pages(struct worker *worker, size_t pages)
{
	while (pages--) {
		struct page *page = &worker->pages[worker->dirtied++ % WORKER_PAGES];
		uint64_t word = page->words[0];

		page->words[0] = word;
	}
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	bool resting = false;
	cpu_set_t cpus;

	/* This fails on a kernel with fewer CPUs, where the workers then share one. */
	CPU_ZERO(&cpus);
	CPU_SET(worker->number, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	while (worker->writes < WORKER_PAGES)
		write_page(worker, worker->writes++);
	for (;;) {
		resting |= atomic_exchange(&worker->must_rest, false);
		if (!resting || worker->must_drop_write)
			rewrite_pages(worker, BURST_PAGES);
		if (worker->must_rewrite) {
			rewrite_pages(worker, WORKER_PAGES);
			worker->must_rewrite = false;
		}
		if (worker->must_verify) {
			check_all_pages(worker);
			worker->must_verify = false;
		}
		if (sprinting)
			dirty_pages(worker, BURST_PAGES);
		else
			usleep(PAUSE_MICROSECONDS);
	}
	return NULL;
}

static void wait_until_cleared(const atomic_bool *request)
{
	while (*request)
		usleep(PAUSE_MICROSECONDS);
}

static void verify(void)
{
	uint64_t rewrites = 0;

	for (size_t i = 0; i < WORKERS; i++)
		workers[i].must_verify = true;
	for (size_t i = 0; i < WORKERS; i++) {
		wait_until_cleared(&workers[i].must_verify);
		rewrites += workers[i].writes - WORKER_PAGES;
	}
	printf("guest: %s %" PRIu64 "\n", corrupt ? "corrupt" : "intact", rewrites);
}

static void drop_write(void)
{
	workers[0].must_drop_write = true;
	wait_until_cleared(&workers[0].must_drop_write);
	puts("guest: dropped");
}

static void rest(void)
{
	for (size_t i = 0; i < WORKERS; i++) {
		workers[i].must_rest = true;
		wait_until_cleared(&workers[i].must_rest);
	}
	puts("guest: resting");
}

static void rewrite(void)
{
	for (size_t i = 0; i < WORKERS; i++)
		workers[i].must_rewrite = true;
	for (size_t i = 0; i < WORKERS; i++)
		wait_until_cleared(&workers[i].must_rewrite);
	puts("guest: rewritten");
}

static void sprint(void)
{
	sprinting = true;
	puts("guest: sprinting");
}

static void progress(void)
{
	printf("guest: dirtied %" PRIu64 " %" PRIu64 "\n", workers[0].dirtied, workers[1].dirtied);
}

int main(void)
{
	size_t bytes = sizeof(struct page) * WORKER_PAGES * WORKERS;
	struct page *pages;
	char line[64];

	if (setvbuf(stdout, NULL, _IOLBF, 0))
		err(1, "setvbuf");
	pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		err(1, "mmap");
	for (size_t i = 0; i < WORKERS; i++) {
		pthread_t thread;

		workers[i].number = i;
		workers[i].pages = pages + i * WORKER_PAGES;
		if (pthread_create(&thread, NULL, work, &workers[i]))
			errx(1, "cannot start a thread");
	}
	printf("guest: ready %ld %zu %p\n", sysconf(_SC_NPROCESSORS_ONLN), bytes >> 20,
	       (void *)pages);

	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "verify\n"))
			verify();
		else if (!strcmp(line, "drop-write\n"))
			drop_write();
		else if (!strcmp(line, "rest\n"))
			rest();
		else if (!strcmp(line, "rewrite\n"))
			rewrite();
		else if (!strcmp(line, "sprint\n"))
			sprint();
		else if (!strcmp(line, "progress\n"))
			progress();
		else
			printf("guest: unknown command %s", line);
	}
	return 0;
}
