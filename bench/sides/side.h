/* SPDX-License-Identifier: MIT */
/*
 * One implementation under test. Each operation is a whole job, with the locking, allocation and
 * flushing that its real caller does, so that no indirect call of the benchmark's is made per page.
 */
#ifndef BENCH_SIDES_SIDE_H
#define BENCH_SIDES_SIDE_H

#include <stdbool.h>
#include <stdint.h>

#define VCPUS 2

/* Guest page n is backed by host frame FIRST_FRAME + n, which is at 16 TiB and is never touched. */
#define FIRST_FRAME (1UL << 32)

enum leaf_size {
	LEAF_4K,
	LEAF_2M,
	LEAF_1G,
	LEAF_SIZES
};

static inline uint64_t pages_in(enum leaf_size size)
{
	return 1UL << (9 * size);
}

/* Real faults have a VM exit between them, so one's cache misses never overlap the next one's. */
static inline void serialise(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

struct census {
	int64_t leaves[LEAF_SIZES];
	/* The root included. */
	int64_t tables;
};

/* The host of a KVM side. Rows are timed with all of these off: on EPT with A/D bits. */
struct host_cpu {
	bool npt;
	bool lacks_ad_bits;
	/* AMD's GMET or Intel's MBEC, where Linux has them. */
	bool executes_by_mode;
	bool has_nx_rule;
	bool runs_nested_guest;
};

enum access {
	READ,
	WRITE,
	FETCH,
	PRE_FAULT
};

/* A fault, and the host's memory at its address. */
struct touch {
	enum access access;
	enum leaf_size host_page;
	bool read_only;
	bool mmio;
	/* The guest's own memory type counts, as with a device that does not snoop. */
	bool honours_guest_pat;
};

struct vm;

struct side {
	const char *name;
	bool is_stock;
	/* When it tells the host that a page is dirty or accessed. */
	enum {
		REPORTS_AT_ONCE,
		REPORTS_AT_REMOVAL,
		REPORTS_NEVER
	} reports;

	/* With @name_pages, the side adds up the frames that it reports even if that is slower. */
	struct vm *(*create)(uint64_t pages, bool name_pages);
	void (*destroy)(struct vm *vm);
	uint64_t (*root)(struct vm *vm);
	/* The table at a host-physical address. NULL if tables come from the arena. */
	const void *(*table_at)(uint64_t address);
	/* The side's own statistics. NULL if it keeps none. */
	struct census (*census)(struct vm *vm);

	/* A write fault on each leaf in @pages from @first on, in ascending order. */
	void (*fault)(struct vm *vm, unsigned int vcpu, uint64_t first, uint64_t pages,
		      enum leaf_size size);
	/* A serialised write fault on every page, in the given order. */
	void (*fault_in_order)(struct vm *vm, const uint32_t *order);
	/* A guest whose small pages the host has mapped. Only sides with a host have these two. */
	struct vm *(*create_resident)(uint64_t pages);
	/* A write fault on the first page that is not mapped, until all are. */
	void (*sweep)(struct vm *vm, uint64_t pages);
	/* Translates every @stride-th page, and returns the sum of the frames. */
	uint64_t (*lookup)(struct vm *vm, uint64_t stride);

	/* The rest work on the whole guest. */
	void (*split)(struct vm *vm);
	void (*protect)(struct vm *vm);
	void (*clear_dirty)(struct vm *vm);
	void (*clear_dirty_by_mask)(struct vm *vm, const uint64_t *bitmap);
	void (*unmap)(struct vm *vm);
	void (*teardown)(struct vm *vm);
	/* Logging has ended, and the host's pages are 2 MiB. */
	void (*merge)(struct vm *vm);

	/*
	 * Fetches and clears a log that is kept in dirty bits. @log has room for two bitmaps and a
	 * word, as KVM's has. Stock KVM has no such log: it cleans and reports every page, as when
	 * PML starts.
	 */
	void (*harvest)(struct vm *vm, uint64_t *log);
	/* For a side that passes over idle tables: starting such a log, and a fetch alone. */
	void (*start_scanning)(struct vm *vm, uint64_t *log);
	void (*scan)(struct vm *vm, uint64_t *log);

	/* Aging takes no lock and does not flush. The first returns whether any page was young. */
	bool (*age)(struct vm *vm, bool skip_idle);
	/* These store the young pages in @bitmap: by a call for each page, or for each word. */
	void (*age_by_page)(struct vm *vm, uint64_t *bitmap);
	void (*age_by_batch)(struct vm *vm, uint64_t *bitmap);

	/* Only KVM's two sides have these, with which tests/same_sptes.c compares them. */
	struct vm *(*create_on)(const struct host_cpu *cpu, uint64_t pages);
	void (*touch)(struct vm *vm, uint64_t page, struct touch touch);
};

extern const struct side stock_side, library_side, module_side, vm_side, bare_side;

#endif
