/* SPDX-License-Identifier: MIT */
/* What a slat_posix and its threads are made of. */
#ifndef SLAT_POSIX_MACHINE_H
#define SLAT_POSIX_MACHINE_H

#include <slat/posix.h>

#include "format/format.h"
#include "grace.h"
#include "lock.h"
#include "memory.h"
#include "nodes.h"
#include "pml.h"
#include "section.h"
#include "shootdown.h"
#include "tables.h"

/* The caller of the host's callbacks. */
struct slat_posix_thread {
	/* Entering a mode and making an access write this line, and no other. */
	_Alignas(SLAT_CACHE_LINE) struct slat_section shared;
	/* Lockless or exclusive mode. */
	struct slat_section unshared;
	struct slat_section access;
	enum slat_mode mode;
	bool membarrier;
	struct slat_posix *posix;
	struct slat_agent *agent;
	struct slat_posix_thread *next;
	/* Guarded by the lock's mutex. */
	struct slat_posix_thread *next_waiting;
	bool waiting;
	/* Between slat_posix_attach() and slat_posix_detach(). */
	bool attached;

	_Alignas(SLAT_CACHE_LINE) struct slat_pml pml;
};

struct slat_posix {
	struct slat_posix_config config;
	struct slat_vm *vm;
	/* NULL unless it has joined a swap. */
	struct slat_swap_vm *swap;
	bool membarrier;
	enum slat_topology topology;
	/* Of every page, or SLAT_NO_NODE if they can differ. */
	int node;
	/*
	 * The list only grows, and detached threads are used again, so it can be walked without a
	 * lock.
	 */
	struct slat_posix_thread *threads;
	/* One of them, with no agent: the caller of slat_vm_destroy(). */
	struct slat_posix_thread *destroyer;
	/* In the process, for shrink.c; and once it is destroyed, for machine.c. */
	struct slat_posix *next;

	/* Every fault reads the start of the one, and every access that of the other. */
	_Alignas(SLAT_CACHE_LINE) struct slat_lock lock;
	_Alignas(SLAT_CACHE_LINE) struct slat_shootdowns shootdowns;
	struct slat_grace grace;
	struct slat_table_heap tables;
	/* What config.format points at. */
	struct slat_format format;
};

/* A thread that this misses is added later, and so sees every flag that the caller has set. */
static inline struct slat_posix_thread *slat_first_thread(const struct slat_posix *posix)
{
	return __atomic_load_n(&posix->threads, __ATOMIC_SEQ_CST);
}

#endif
