/* SPDX-License-Identifier: MIT */
/* A reclaimer's own state. What notes write is atomic; the rest belongs to one call at a time. */
#ifndef SLAT_SRC_RECLAIM_RECLAIM_H
#define SLAT_SRC_RECLAIM_RECLAIM_H

#include <slat/reclaim.h>

#include "reclaim/page.h"

/* The most base pages in one question to a VM, which costs one flush. */
#define SLAT_BATCH_SHIFT 15U
#define SLAT_BATCH_WORDS (SLAT_BIT(SLAT_BATCH_SHIFT) / 64)

/* Late enough for no age to reach back beyond 0. */
#define SLAT_FIRST_GENERATION SLAT_STAMPS

/* The pages that one last-level table would map, or one page that is larger. */
struct slat_area_table {
	/* No page here has a lower rank (see pick.c). */
	uint64_t lowest_rank;
	/* Resident pages and victims. */
	int32_t in_memory;
	/* The filter: something here was used since the last walk began, so the next one asks. */
	slat_flag active;
};

struct slat_area {
	struct slat_reclaim_vm *vm;
	struct slat_area *next;
	void *context;
	uint64_t start;
	uint64_t end;
	unsigned int page_shift;
	/* Tables are aligned in host addresses, as huge leaves are. The outer two may be partial.
	 */
	unsigned int table_shift;
	size_t table_count;
	struct slat_area_table *tables;
	uint32_t *pages;
};

struct slat_reclaim_vm {
	struct slat_reclaim *reclaim;
	struct slat_agent *agent;
	struct slat_reclaim_vm_config config;
	unsigned int base_shift;
	size_t area_count;
	uint64_t rescues;
	uint64_t tables_walked;
	uint64_t tables_skipped;

	/* Signed, as the thread that takes a page away may count before the one that brought it. */
	_Alignas(64) int64_t resident_bytes;
	uint64_t evictions;
	uint64_t refaults;
};

/* Picking goes round all tables, and takes pages up to a rank that rises with each round. */
struct slat_sweep {
	struct slat_area *area;
	size_t table;
	size_t tables_left;
	uint64_t rank;
	/* The lowest that this round has left behind. */
	uint64_t next_rank;
};

struct slat_reclaim {
	struct slat_reclaim_config config;
	/* The clock. */
	uint64_t generation;

	_Alignas(64) size_t vm_count;
	/* Of all VMs. */
	struct slat_area *areas;
	size_t table_count;
	struct slat_sweep sweep;
	/* Bytes picked in this generation, and those that were in memory when it began. */
	uint64_t picked;
	uint64_t in_memory;
	/* The question that is being put to a VM, and its answer. */
	uint64_t asked[SLAT_BATCH_WORDS];
	uint64_t young[SLAT_BATCH_WORDS];
};

/* Indexes of an area's pages. */
struct slat_pages {
	size_t first;
	size_t end;
};

static inline uint64_t slat_reclaim_now(const struct slat_reclaim *reclaim)
{
	return __atomic_load_n(&reclaim->generation, __ATOMIC_RELAXED);
}

static inline uint64_t slat_resident_bytes(const struct slat_reclaim_vm *vm)
{
	int64_t bytes = __atomic_load_n(&vm->resident_bytes, __ATOMIC_RELAXED);

	return bytes > 0 ? (uint64_t)bytes : 0;
}

static inline uint64_t slat_area_address(const struct slat_area *area, size_t page)
{
	return area->start + (page << area->page_shift);
}

static inline struct slat_area_table *slat_area_table_of(const struct slat_area *area, size_t page)
{
	return &area->tables[(slat_area_address(area, page) >> area->table_shift) -
			     (area->start >> area->table_shift)];
}

static inline struct slat_pages slat_area_table_pages(const struct slat_area *area, size_t table)
{
	const uint64_t start = ((area->start >> area->table_shift) + table) << area->table_shift;
	const uint64_t end = start + slat_min(SLAT_BIT(area->table_shift), area->end - start);

	return (struct slat_pages){ (slat_max(start, area->start) - area->start) >>
					    area->page_shift,
				    (end - area->start) >> area->page_shift };
}

static inline uint64_t slat_pages_in_memory(const struct slat_area_table *table)
{
	int32_t pages = __atomic_load_n(&table->in_memory, __ATOMIC_RELAXED);

	return pages > 0 ? (uint64_t)pages : 0;
}

/* Reads first, so that the line stays shared. A mark that is lost to a race only delays a walk. */
static inline void slat_area_table_activate(struct slat_area_table *table)
{
	if (!__atomic_load_n(&table->active, __ATOMIC_RELAXED))
		__atomic_store_n(&table->active, true, __ATOMIC_RELAXED);
}

/* The pages that these bytes touch. */
enum slat_result slat_area_find_pages(const struct slat_area *area, struct slat_hva start,
				      uint64_t bytes, struct slat_pages *pages);

/*
 * Asks the VM which of the resident pages among @pages are young: one page, or no more than a
 * batch. slat_area_was_young() has the answer until the next question.
 */
void slat_area_ask(const struct slat_area *area, struct slat_pages pages, unsigned int flags);
bool slat_area_was_young(const struct slat_area *area, size_t nth_page);

/* slat_reclaim_age() */
void slat_reclaim_walk(struct slat_reclaim *reclaim, bool everywhere);

/* Starts again from the lowest rank, but not from the first table: that would be unfair to it. */
static inline void slat_sweep_restart(struct slat_reclaim *reclaim)
{
	reclaim->sweep.tables_left = reclaim->table_count;
	reclaim->sweep.rank = 0;
	reclaim->sweep.next_rank = ~(uint64_t)0;
}

#endif
