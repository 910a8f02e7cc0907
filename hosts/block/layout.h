/* SPDX-License-Identifier: MIT */
/* The structs behind slat_block, and where each part lies in the block of memory. */
#ifndef SLAT_BLOCK_LAYOUT_H
#define SLAT_BLOCK_LAYOUT_H

#include <slat/block.h>

#include "heap.h"
#include "seam.h"

/* What the callbacks of host.h get as @caller. Entering a mode writes only this cache line. */
struct slat_block_cpu {
	/* The epoch in which its RCU read-side critical section began, or 0 outside one. */
	_Alignas(SLAT_BLOCK_LINE) uint64_t reader_epoch;
	bool holds_shared;
	/* From the start of entering a mode until it is left. Only this CPU uses it. */
	bool in_mode;
	enum slat_mode mode;
	size_t number;
	struct slat_block *block;
	struct slat_agent *agent;
};

struct slat_block_lock {
	/* CPUs that hold it exclusively, or want to. While there are none, no ticket is needed. */
	uint32_t writers;
	uint32_t next_ticket;
	uint32_t turn;
};

struct slat_block_grace {
	/* Starts at 1, and is incremented for each queued batch and each wait. */
	uint64_t epoch;
	/* Unlinked tables that wait for a grace period, oldest first. */
	struct slat_table *first_batch;
	struct slat_table *last_batch;
	struct slat_spin queue_lock;
	/* Held while batches are freed, so that a waiter cannot return before they are. */
	struct slat_spin expiring;
};

struct slat_block {
	struct slat_block_config config;
	struct slat_host host;
	struct slat_vm *vm;

	_Alignas(SLAT_BLOCK_LINE) struct slat_block_lock lock;
	_Alignas(SLAT_BLOCK_LINE) struct slat_block_grace grace;

	/* Guards the next two. */
	_Alignas(SLAT_BLOCK_LINE) struct slat_spin memory_lock;
	struct slat_pool pool;
	struct slat_heap heap;

	struct slat_block_cpu cpus[];
};

static inline void slat_block_relax(const struct slat_block *block)
{
	if (block->config.relax)
		block->config.relax(block->config.context);
}

/* The root table comes first, as it needs the most alignment. */
struct slat_block_layout {
	size_t alignment;
	/* Offsets, in ascending order. */
	size_t tables;
	size_t headers;
	size_t state;
	size_t heap;
	size_t end;
};

/* Copies @config with its defaults filled in, and lays a block out for it. */
enum slat_result slat_block_lay_out(const struct slat_block_config *config,
				    struct slat_block_config *copy,
				    struct slat_block_layout *layout);

#endif
