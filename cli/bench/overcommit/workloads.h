/* SPDX-License-Identifier: MIT */
/*
 * The three workloads, which are compiled into both back ends. Each keeps records with a word of
 * its own at the start and a check of that word at the end, so a page that comes back wrong shows.
 */
#ifndef CLI_BENCH_OVERCOMMIT_WORKLOADS_H
#define CLI_BENCH_OVERCOMMIT_WORKLOADS_H

#include "bench/ticks.h"
#include "job.h"

#define WORD_BYTES sizeof(uint64_t)
#define RECORD_BYTES 512U
#define CHECK_OFFSET (RECORD_BYTES - WORD_BYTES)

/* A prime above any number of records, so that multiplying by it permutes them. */
#define SCATTER 2654435761U

#define RECORDS_AN_OPERATION 64U
/* However short the trial, and however busy the machine. */
#define MIN_OPERATIONS 256U

/* The back end defines these. */
GUEST_INLINE uint64_t load_word(void *vcpu, uint64_t gpa);
GUEST_INLINE void store_word(void *vcpu, uint64_t gpa, uint64_t value);

GUEST_INLINE void put_record(struct job *job, void *vcpu, uint64_t record, uint64_t word)
{
	store_word(vcpu, job->gpa + record * RECORD_BYTES, word);
	store_word(vcpu, job->gpa + record * RECORD_BYTES + CHECK_OFFSET, ~word);
}

GUEST_INLINE uint64_t get_record(struct job *job, void *vcpu, uint64_t record)
{
	const uint64_t word = load_word(vcpu, job->gpa + record * RECORD_BYTES);

	job->errors += load_word(vcpu, job->gpa + record * RECORD_BYTES + CHECK_OFFSET) != ~word;
	return word;
}

/* Ends one operation and begins the next. False if that was the last. */
GUEST_INLINE bool go_on(struct job *job)
{
	const uint64_t now = read_ticks();

	latency_add(&job->latency, nanoseconds_between(job->last_ticks, now, job->tick_scale));
	job->last_ticks = now;
	return (++job->operations < MIN_OPERATIONS || !job->stop) && !job->errors;
}

/* Key-value reads. A hash table, which follows the records, has the number of each key's record. */

GUEST_INLINE uint64_t key_count(const struct job *job)
{
	return job->bytes / (RECORD_BYTES + WORD_BYTES);
}

GUEST_INLINE uint64_t bucket_of(const struct job *job, uint64_t key)
{
	return job->gpa + key_count(job) * RECORD_BYTES +
	       key * SCATTER % key_count(job) * WORD_BYTES;
}

/* The eighth power of a random fraction: half of the keys get 92% of the reads. */
GUEST_INLINE uint64_t popular_key(const struct job *job)
{
	uint64_t fraction = pattern_word(job->operations, job->seed) >> 32;

	for (int i = 0; i < 3; i++)
		fraction = fraction * fraction >> 32;
	return fraction * key_count(job) >> 32;
}

GUEST_INLINE void read_values(struct job *job, void *vcpu)
{
	do {
		const uint64_t key = popular_key(job);
		const uint64_t record = load_word(vcpu, bucket_of(job, key));

		if (record >= key_count(job) || get_record(job, vcpu, record) != key)
			job->errors++;
	} while (go_on(job));
}

/* Pointer chasing. Each record names the next, and they form one cycle. */

GUEST_INLINE void chase(struct job *job, void *vcpu)
{
	uint64_t record = 0;

	do
		record = get_record(job, vcpu, record);
	while (go_on(job));
}

/* Sorting: quicksort, over and over. */

struct stretch {
	uint64_t first;
	uint64_t last;
};

struct sorter {
	struct job *job;
	void *vcpu;
	uint64_t reads;
	bool ended;
};

GUEST_INLINE uint64_t read_key(struct sorter *sorter, uint64_t record)
{
	if (++sorter->reads % RECORDS_AN_OPERATION == 0 && !sorter->ended)
		sorter->ended = !go_on(sorter->job);
	return get_record(sorter->job, sorter->vcpu, record);
}

/* Hoare's. Returns the last record of the lower part. */
GUEST_INLINE uint64_t partition(struct sorter *sorter, struct stretch stretch)
{
	const uint64_t pivot = get_record(sorter->job, sorter->vcpu, stretch.first);
	uint64_t low = stretch.first - 1, high = stretch.last + 1;

	for (;;) {
		uint64_t above, below;

		do
			above = read_key(sorter, ++low);
		while (above < pivot && !sorter->ended);
		do
			below = read_key(sorter, --high);
		while (below > pivot && !sorter->ended);
		if (low >= high || sorter->ended)
			return high;
		put_record(sorter->job, sorter->vcpu, low, below);
		put_record(sorter->job, sorter->vcpu, high, above);
	}
}

/* The smaller part goes first, so the stack holds at most one stretch for each bit of a size. */
GUEST_INLINE void sort_once(struct sorter *sorter, uint64_t records)
{
	struct stretch stack[32], stretch = { 0, records - 1 };
	unsigned int depth = 0;

	while (!sorter->ended && (stretch.first < stretch.last || depth)) {
		uint64_t middle;

		if (stretch.first == stretch.last)
			stretch = stack[--depth];
		if (stretch.first == stretch.last)
			continue;
		middle = partition(sorter, stretch);
		stack[depth] = stretch;
		if (middle - stretch.first < stretch.last - middle) {
			stack[depth++].first = middle + 1;
			stretch.last = middle;
		} else {
			stack[depth++].last = middle;
			stretch.first = middle + 1;
		}
	}
}

GUEST_INLINE void sort(struct job *job, void *vcpu)
{
	const uint64_t records = job->bytes / RECORD_BYTES;
	struct sorter sorter = { job, vcpu, 0, false };

	while (!sorter.ended) {
		sort_once(&sorter, records);
		/* Checks the order, and gives every record a new key. */
		for (uint64_t record = 0, previous = 0; record < records && !sorter.ended;
		     record++) {
			const uint64_t key = read_key(&sorter, record);

			job->errors += key < previous;
			previous = key;
			put_record(job, vcpu, record, pattern_word(key, job->seed));
		}
	}
}

GUEST_INLINE void job_fill(struct job *job, void *vcpu)
{
	const uint64_t chased = job->chased_bytes / RECORD_BYTES;

	for (uint64_t record = 0; record < job->bytes / RECORD_BYTES; record++) {
		uint64_t word = record;

		if (job->kind == JOB_CHASE)
			word = (record + SCATTER) % chased;
		else if (job->kind == JOB_SORT)
			word = pattern_word(record, job->seed);
		put_record(job, vcpu, record, word);
	}
	for (uint64_t key = 0; job->kind == JOB_KEY_VALUE && key < key_count(job); key++)
		store_word(vcpu, bucket_of(job, key), key);
}

GUEST_INLINE void job_work(struct job *job, void *vcpu)
{
	job->last_ticks = read_ticks();
	if (job->kind == JOB_KEY_VALUE)
		read_values(job, vcpu);
	else if (job->kind == JOB_CHASE)
		chase(job, vcpu);
	else
		sort(job, vcpu);
}

#endif
