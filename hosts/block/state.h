/* SPDX-License-Identifier: MIT */
/* What a slat_block and its CPUs are made of. */
#ifndef SLAT_BLOCK_STATE_H
#define SLAT_BLOCK_STATE_H

#include <slat/block.h>

#include "heap.h"
#include "pool.h"
#include "spin.h"

/* The caller of the host's callbacks. Entering a mode writes this line, and no other. */
struct slat_block_cpu {
	/* The epoch in which its critical section began, or 0 outside one. */
	_Alignas(SLAT_BLOCK_LINE) uint64_t reading_since;
	bool holds_shared;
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
	/* From 1. Steps for each batch, and each wait. */
	uint64_t epoch;
	/* Oldest first. */
	struct slat_table *first_batch;
	struct slat_table *last_batch;
	struct slat_spin queue_lock;
	/* Held from taking a batch until it has expired. */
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

#endif
