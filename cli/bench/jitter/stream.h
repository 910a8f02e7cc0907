/* SPDX-License-Identifier: MIT */
/* What a vCPU does while a pass of recovery runs. The same loop is compiled into both back ends. */
#ifndef CLI_BENCH_JITTER_STREAM_H
#define CLI_BENCH_JITTER_STREAM_H

#include "bench/latency.h"
#include "bench/ticks.h"

/* The vCPU and the host share it. */
struct stream {
	/* Most accesses read a random page of the memory that is being recovered. */
	_Alignas(SIZE_4K) uint64_t code_gpa;
	uint64_t code_pages;
	/* Every so many, one writes the next of the vCPU's own pages, which are not mapped. */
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

/* One access's end is the next one's start, so no stall can fall between two. */
GUEST_INLINE void stream_run(struct stream *stream,
			     void (*touch)(void *context, uint64_t gpa, bool write), void *context)
{
	uint64_t fresh = stream->fresh_gpa, until_fault = stream->fault_every;
	uint64_t before = read_ticks();

	stream->begun = true;
	for (uint64_t i = 0; i < stream->accesses; i++) {
		uint64_t after;

		if (--until_fault) {
			uint64_t page =
				(pattern_word(i, stream->seed) >> 32) * stream->code_pages >> 32;

			touch(context, stream->code_gpa + page * stream->page_bytes, false);
		} else {
			touch(context, fresh, true);
			fresh += stream->page_bytes;
			until_fault = stream->fault_every;
		}
		after = read_ticks();
		latency_add(&stream->latency,
			    nanoseconds_between(before, after, stream->tick_scale));
		before = after;
	}
	stream->ended = true;
}

#endif
