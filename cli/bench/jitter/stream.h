/* SPDX-License-Identifier: MIT */
/* What a vCPU does while a pass of recovery runs. The same loop is compiled into both back ends. */
#ifndef CLI_BENCH_JITTER_STREAM_H
#define CLI_BENCH_JITTER_STREAM_H

#include <stdint.h>

#include "bench/latency.h"
#include "bench/ticks.h"

/*
 * Recovery makes reads of its memory faster. Were they all the accesses, the control would run
 * several times as long, and collect as many times the stalls that the machine has anyway.
 */
#define READS_FOR_EACH_OF_CODE 8

/* The vCPU and the host share it. */
struct stream {
	/* Some accesses read a random page of the memory that is being recovered. */
	_Alignas(SIZE_4K) uint64_t code_gpa;
	uint64_t code_pages;
	/* Every so many, one writes the next of the vCPU's unmapped pages. The rest read those. */
	uint64_t fresh_gpa;
	uint64_t fault_every;
	uint64_t page_bytes;
	uint64_t accesses;
	uint64_t seed;
	/* From measure_tick_scale(). */
	uint64_t tick_scale;

	/* Set by the vCPU, on a cache line that it does not use otherwise. */
	_Alignas(64) volatile bool begun;
	volatile bool ended;

	_Alignas(64) struct latency latency;
};

GUEST_INLINE uint64_t page_to_read(const struct stream *stream, uint64_t access, uint64_t written)
{
	uint64_t word = pattern_word(access, stream->seed), share = word >> 32;

	if (word % READS_FOR_EACH_OF_CODE)
		return stream->fresh_gpa + (share * written >> 32) * stream->page_bytes;
	return stream->code_gpa + (share * stream->code_pages >> 32) * stream->page_bytes;
}

/* One access's end is the next one's start, so no stall can fall between two. */
GUEST_INLINE void stream_run(struct stream *stream,
			     void (*touch)(void *context, uint64_t gpa, bool write), void *context)
{
	uint64_t written = 0, until_fault = 1;
	uint64_t before = read_ticks();

	stream->begun = true;
	for (uint64_t i = 0; i < stream->accesses; i++) {
		uint64_t after;

		if (--until_fault) {
			touch(context, page_to_read(stream, i, written), false);
		} else {
			touch(context, stream->fresh_gpa + written++ * stream->page_bytes, true);
			until_fault = stream->fault_every;
		}
		after = read_ticks();
		latency_add(&stream->latency,
			    nanoseconds_between(before, after, stream->tick_scale));
		before = after;
	}
	stream->ended = true;
}

/* Inside KVM's guest: runs the struct stream at @gpa. */
void guest_stream(uint64_t gpa);

/* Inside KVM's guest: calls @count return instructions, which lie @step bytes apart. */
void guest_call_each(uint64_t gpa, uint64_t step, uint64_t count);

#endif
