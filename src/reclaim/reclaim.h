/* SPDX-License-Identifier: MIT */
/*
 * A reclaimer keeps host pages in LRU generations, as Linux's multi-gen LRU does, but with no
 * lists: a page's whole state is one word, which changes only by compare-and-swap.
 *
 * slat_reclaim_note() may therefore run on any thread with no lock, and every field that it writes
 * is atomic. The embedder serialises the calls that use the other fields.
 */
#ifndef SLAT_SRC_RECLAIM_RECLAIM_H
#define SLAT_SRC_RECLAIM_RECLAIM_H

#include <slat/reclaim.h>

#include "bits.h"
#include "pause.h"

enum slat_page_state {
	SLAT_ABSENT,
	SLAT_RESIDENT,
	SLAT_VICTIM,
	SLAT_EVICTED,
};

#define SLAT_PAGE_STATE 3U
/* No access has been seen yet. The first is the one that faulted it in, and proves no reuse. */
#define SLAT_PAGE_FRESH 4U
/* It belongs to a working set. */
#define SLAT_PAGE_PROTECTED 8U
/* The host has accessed it, which no PTE of the guest's shows. */
#define SLAT_PAGE_REFERENCED 16U
#define SLAT_PAGE_UNEVICTABLE 32U
/*
 * The upper bits hold the LRU generation of its last use, or of its eviction. A page that stays
 * idle until that wraps looks young for a few generations, which does no harm.
 */
#define SLAT_PAGE_GEN_SHIFT 6U
#define SLAT_PAGE_GENERATIONS SLAT_BIT(32 - SLAT_PAGE_GEN_SHIFT)

static inline uint32_t slat_page_read(const uint32_t *word)
{
	uint32_t page = __atomic_load_n(word, __ATOMIC_ACQUIRE);

	slat_pause_point(SLAT_PAUSE_AFTER_STATE_READ, NULL);
	return page;
}

/* Updates *@page on failure. Releases, so no reader sees a page from a future generation. */
static inline bool slat_page_try_cmpxchg(uint32_t *word, uint32_t *page, uint32_t changed)
{
	return changed == *page || __atomic_compare_exchange_n(word, page, changed, false,
							       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static inline enum slat_page_state slat_page_state(uint32_t page)
{
	return (enum slat_page_state)(page & SLAT_PAGE_STATE);
}

static inline uint32_t slat_page_in_state(uint32_t page, enum slat_page_state state)
{
	return (page & ~SLAT_PAGE_STATE) | state;
}

static inline uint32_t slat_page_in_generation(uint32_t page, uint64_t now)
{
	return (uint32_t)((page & slat_low_bits(SLAT_PAGE_GEN_SHIFT)) | now << SLAT_PAGE_GEN_SHIFT);
}

static inline uint64_t slat_page_age(uint32_t page, uint64_t now)
{
	return (now - (page >> SLAT_PAGE_GEN_SHIFT)) % SLAT_PAGE_GENERATIONS;
}

/* A resident page that has been found in use. */
static inline uint32_t slat_page_promoted(uint32_t page, uint64_t now)
{
	return slat_page_in_generation(page & SLAT_PAGE_FRESH ? page : page | SLAT_PAGE_PROTECTED,
				       now);
}

/* The most base pages that one call ages, at the cost of one TLB flush. */
#define SLAT_BATCH_SHIFT 15U
#define SLAT_BATCH_WORDS (SLAT_BIT(SLAT_BATCH_SHIFT) / 64)

/* High enough that subtracting an age from a generation never goes below 0. */
#define SLAT_FIRST_GENERATION SLAT_PAGE_GENERATIONS

/* The pages that one last-level table would map, or one page that is larger. */
struct slat_area_table {
	/* No page here has a lower eviction rank: its generation, plus a bonus if protected. */
	uint64_t lowest_rank;
	/* Resident pages and victims. */
	int32_t in_memory;
	/* A page here was used since the last aging walk began, so the next one visits it. */
	slat_flag active;
};

struct slat_area {
	struct slat_reclaim_vm *vm;
	struct slat_area *next;
	void *context;
	uint64_t start;
	uint64_t end;
	unsigned int page_shift;
	/* Tables are aligned in host addresses, like huge pages. The ends may be partial. */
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

	/* Signed: an eviction may be counted before the racing arrival of the same page is. */
	_Alignas(64) int64_t resident_bytes;
	uint64_t evictions;
	uint64_t refaults;
};

/* The clock hand. Each round of all tables picks pages up to a rank, which then rises. */
struct slat_sweep {
	struct slat_area *area;
	size_t table;
	size_t tables_left;
	uint64_t rank;
	/* The lowest rank among the pages that this round has left. */
	uint64_t next_rank;
};

struct slat_reclaim {
	struct slat_reclaim_config config;
	/* The youngest LRU generation. */
	uint64_t generation;

	_Alignas(64) size_t vm_count;
	/* Of all VMs. */
	struct slat_area *areas;
	size_t table_count;
	struct slat_sweep sweep;
	/* Bytes picked in this generation, and those that were in memory when it began. */
	uint64_t picked;
	uint64_t in_memory;
	/* Bitmaps of the current batch: the pages to test, and those found accessed. */
	uint64_t to_test[SLAT_BATCH_WORDS];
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

/*
 * Reads first, so that the cache line stays shared. If the aging walk clears the flag just after
 * the read, the table is only visited later than it might have been.
 */
static inline void slat_area_table_activate(struct slat_area_table *table)
{
	if (!__atomic_load_n(&table->active, __ATOMIC_RELAXED))
		__atomic_store_n(&table->active, true, __ATOMIC_RELAXED);
}

/*
 * Tests the accessed bits of the resident pages among @pages, which are one page or at most a
 * batch. slat_area_was_young() has the result until the next test.
 */
void slat_area_test_young(const struct slat_area *area, struct slat_pages pages,
			  unsigned int flags);
bool slat_area_was_young(const struct slat_area *area, size_t nth_page);

/* Starts again from the lowest rank, but not from the first table: that would be unfair to it. */
static inline void slat_sweep_restart(struct slat_reclaim *reclaim)
{
	reclaim->sweep.tables_left = reclaim->table_count;
	reclaim->sweep.rank = 0;
	reclaim->sweep.next_rank = ~(uint64_t)0;
}

#endif
