// SPDX-License-Identifier: MIT
#include "profile.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fail.h"
#include "harness/paging.h"
#include "reclaim_functions.h"

#define SAMPLE_NS 1000000
/* A header, and a power of two for the samples. */
#define RING_BYTES ((1 + 16) * SIZE_4K)

struct profile {
	struct profile_samples samples;
	unsigned int threads;
	/* NULL for a thread that is not sampled. */
	struct perf_event_mmap_page *rings[];
};

static struct reclaim_functions functions;

static void do_without(const char *cause)
{
	static atomic_flag said = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&said))
		fprintf(stderr,
			"slat: the share of aging is left out, since the kernel cannot be profiled: %s; run as root\n",
			cause);
}

struct profile *profile_create(unsigned int threads)
{
	struct profile *profile = must_calloc(1, sizeof(*profile) + threads * sizeof(void *));
	static bool searched;

	if (!searched)
		functions = reclaim_functions_find();
	searched = true;
	if (!functions.count)
		do_without("/proc/kallsyms has no addresses");
	profile->threads = threads;
	return profile;
}

void profile_destroy(struct profile *profile)
{
	for (unsigned int thread = 0; thread < profile->threads; thread++)
		if (profile->rings[thread])
			must(munmap(profile->rings[thread], RING_BYTES));
	free(profile);
}

/* The mapping keeps the event alive. */
void profile_this_thread(struct profile *profile, unsigned int thread)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_NS,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_user = 1,
		.exclude_callchain_user = 1,
	};
	int fd;
	void *ring;

	if (!functions.count)
		return;
	fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	ring = fd < 0 ? MAP_FAILED
		      : mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		do_without(strerror(errno));
	else
		profile->rings[thread] = ring;
	if (fd >= 0)
		close(fd);
}

/* Records wrap around the ring, but their words do not. */
static const void *word_at(const struct perf_event_mmap_page *ring, uint64_t position)
{
	return (const char *)ring + ring->data_offset + position % ring->data_size;
}

/* A sample is its header, a count, and so many addresses. */
static void count_sample(struct profile *profile, const struct perf_event_mmap_page *ring,
			 uint64_t start, uint64_t end)
{
	bool reclaiming = false, aging = false;

	for (uint64_t at = start + 2 * sizeof(uint64_t); at < end; at += sizeof(uint64_t)) {
		const uint64_t address = *(const uint64_t *)word_at(ring, at);

		for (const struct function *in = functions.all;
		     in < functions.all + functions.count; in++)
			if (address >= in->start && address < in->end)
				*(in->ages ? &aging : &reclaiming) = true;
	}
	profile->samples.reclaiming += reclaiming;
	profile->samples.aging += reclaiming && aging;
}

static void drain(struct profile *profile, struct perf_event_mmap_page *ring)
{
	const uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t at = ring->data_tail; at < head;) {
		const struct perf_event_header *header = word_at(ring, at);

		if (header->type == PERF_RECORD_SAMPLE)
			count_sample(profile, ring, at, at + header->size);
		at += header->size;
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

struct profile_samples profile_read(struct profile *profile)
{
	for (unsigned int thread = 0; thread < profile->threads; thread++)
		if (profile->rings[thread])
			drain(profile, profile->rings[thread]);
	return profile->samples;
}
