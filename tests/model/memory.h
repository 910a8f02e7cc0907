/* SPDX-License-Identifier: MIT */
/* The host's allocator. It fails on demand, hands out garbage, poisons, and tracks every table. */
#ifndef TESTS_MEMORY_H
#define TESTS_MEMORY_H

#include <slat/host.h>

enum frame_state {
	FRAME_FREE,
	FRAME_SPARE,
	FRAME_LINKED,
	FRAME_UNLINKED
};

/* What the model knows of one table. */
struct frame {
	struct slat_table *header;
	uint64_t *entries;
	size_t bytes;
	int node;
	enum frame_state state;
	/* Once linked: the level of its entries, and where they start. */
	unsigned int level;
	uint64_t gpa;
	/* Once unlinked: when, and whether a walk cache could still lead here. */
	uint64_t unlinked_at;
	bool needs_flush;
	struct frame *next_free;
};

struct memory {
	size_t live_tables;
	size_t live_handles;
	size_t freed_tables;
	/* Counts down with each allocation, and fails the one that takes it to 0. */
	size_t fail_in;
	/* Attempts, failed ones too. */
	size_t allocations;
	/* A fixed pool of so many tables, the root included. 0 for no limit. */
	size_t table_limit;
	size_t most_live_tables;
	/* Runs before each allocation of a table, as a host's reclaim would. */
	void (*before_table)(void);
};

extern struct memory memory;

/* Forgets every allocation, and fills in @host's window and memory callbacks. */
void memory_start(struct slat_host *host);

/* These fail the test unless the table is allocated. */
struct frame *frame_at(uint64_t hpa);
struct frame *frame_holding(const uint64_t *slot);
struct frame *frame_of(const struct slat_table *header);

/* Whether @place lies in a table, allocated or not. */
bool is_in_window(const void *place);

/* Those that are allocated and were never linked. */
size_t spare_tables(void);

/* Tells the unlinked tables in @range that no walk cache leads to them any more. */
void frames_flushed(struct slat_range range);

#endif
