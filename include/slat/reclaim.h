/* SPDX-License-Identifier: MIT */
/*
 * Which host pages are cold: a multi-generational LRU over the memory of one or several VMs, for
 * embedders that have no memory manager. It picks victims, and the embedder stores them.
 *
 * slat_reclaim_note() and slat_reclaim_ages() take no lock and never wait: any thread may call them
 * in any mode, beside anything but the removal of their area. All other calls on one reclaimer are
 * made unlocked and one at a time.
 */
#ifndef SLAT_RECLAIM_H
#define SLAT_RECLAIM_H

#include <slat/vm.h>

SLAT_BEGIN_DECLS

/* Reclaimers */

struct slat_reclaim;

struct slat_reclaim_config {
	/* sizeof(struct slat_reclaim_config) */
	size_t size;
	/* As in host.h. Only the calls that create or add something allocate. */
	void *context;
	void *(*alloc)(void *context, size_t bytes);
	void (*free)(void *context, void *memory, size_t bytes);
};

SLAT_MUST_CHECK enum slat_result slat_reclaim_create(const struct slat_reclaim_config *config,
						     struct slat_reclaim **reclaim);

/* SLAT_IN_USE while it has VMs. NULL is ignored. */
enum slat_result slat_reclaim_destroy(struct slat_reclaim *reclaim);

/* VMs */

struct slat_reclaim_vm;

/*
 * Stands in for slat_vm_age_host(), with arguments that it accepts: to time it, or to ask a device
 * or another VM that maps the same pages as well. Of the answer, only the pages in @aging->only are
 * used, unless that is NULL.
 */
typedef void slat_reclaim_ager(void *context, struct slat_agent *agent, struct slat_hva start,
			       uint64_t bytes, unsigned int flags, struct slat_aging *aging);

struct slat_reclaim_vm_config {
	/* sizeof(struct slat_reclaim_vm_config) */
	size_t size;
	/* No victim is picked that would leave the VM fewer resident bytes. */
	uint64_t minimum;
	/* Optional. */
	slat_reclaim_ager *age;
	void *context;
};

/* slat_reclaim_age() and slat_reclaim_pick() use @agent until the VM is removed. */
SLAT_MUST_CHECK enum slat_result slat_reclaim_add_vm(struct slat_reclaim *reclaim,
						     struct slat_agent *agent,
						     const struct slat_reclaim_vm_config *config,
						     struct slat_reclaim_vm **vm);

/* SLAT_IN_USE while it has areas. NULL is ignored. */
enum slat_result slat_reclaim_remove_vm(struct slat_reclaim_vm *vm);

void slat_reclaim_set_minimum(struct slat_reclaim_vm *vm, uint64_t minimum);

/*
 * Areas: ranges of a VM's host addresses. They are independent of its slots, so a page is as young
 * as the youngest of its aliases. An area takes 4 bytes for each of its pages, and 16 for each
 * last-level table that could map it or each page that is larger than that.
 */

struct slat_area;

struct slat_area_config {
	/* sizeof(struct slat_area_config) */
	size_t size;
	struct slat_hva start;
	uint64_t bytes;
	/*
	 * The pages that age and are picked as a whole: a power of two, or 0 for base pages. Leaves
	 * of level 1 may map smaller pages, which then share an age. Larger leaves must not.
	 */
	uint64_t page_bytes;
	/* Comes back with each victim. */
	void *context;
};

/* No page is resident at first. */
SLAT_MUST_CHECK enum slat_result slat_reclaim_add_area(struct slat_reclaim_vm *vm,
						       const struct slat_area_config *config,
						       struct slat_area **area);

/* Forgets its pages. SLAT_IN_USE while some are victims. NULL is ignored. */
enum slat_result slat_reclaim_remove_area(struct slat_area *area);

/* What happens to pages. An event that does not apply to a page leaves it as it is. */
enum slat_page_event {
	/* It is in memory now, for a fault or otherwise. After an eviction, that is a refault. */
	SLAT_PAGE_ARRIVED = 1,
	/* It was used in a way that the VM's tables do not show: by the host, or by a device. */
	SLAT_PAGE_USED = 2,
	/* It must not be picked until it is unpinned, which counts as a use. Pins do not nest. */
	SLAT_PAGE_PINNED = 3,
	SLAT_PAGE_UNPINNED = 4,
	/* It has been stored and its memory released, whether or not it was a victim. */
	SLAT_PAGE_EVICTED = 5,
	/* It was a victim, but stays. It joins the youngest generation. */
	SLAT_PAGE_KEPT = 6,
	/* Its contents were given up, as to a balloon. Its next arrival is no refault. */
	SLAT_PAGE_FREED = 7,
};

/* Applies to every page that these bytes touch. */
SLAT_MUST_CHECK enum slat_result slat_reclaim_note(struct slat_area *area, struct slat_hva start,
						   uint64_t bytes, enum slat_page_event event);

/* Aging and picking */

/* Also ask about the tables that the filter would pass over, so that every age is exact. */
#define SLAT_RECLAIM_EVERYWHERE 1U

/*
 * Starts a generation, and moves the pages that were used into it. Picking does this as often as it
 * needs to. Call it at intervals as well, to have ages before memory runs short.
 */
SLAT_MUST_CHECK enum slat_result slat_reclaim_age(struct slat_reclaim *reclaim, unsigned int flags);

/* Neighbouring pages of one area. */
struct slat_victim {
	struct slat_area *area;
	/* The area's. */
	void *context;
	struct slat_hva start;
	uint64_t bytes;
};

/*
 * Picks the coldest pages, up to @bytes rounded up to a page, and returns how many of the @capacity
 * @victims it filled in. It may stop short, but returns 0 only if minimums and pins leave nothing.
 *
 * Victims stay mapped, but no longer count as resident. Note each of their pages as evicted, kept
 * or freed.
 */
SLAT_MUST_CHECK size_t slat_reclaim_pick(struct slat_reclaim *reclaim, uint64_t bytes,
					 struct slat_victim *victims, size_t capacity);

/* Inspection. A page's age is the number of generations since it was last seen in use. */

/* Greater ages count as the last of these. */
#define SLAT_AGES 16U
/* In place of an age. A victim counts as evicted. */
#define SLAT_AGE_EVICTED 254U
#define SLAT_AGE_ABSENT 255U

/* Writes an age for each page that these bytes touch. */
SLAT_MUST_CHECK enum slat_result slat_reclaim_ages(const struct slat_area *area,
						   struct slat_hva start, uint64_t bytes,
						   uint8_t *ages);

struct slat_reclaim_stats {
	/* In: sizeof(struct slat_reclaim_stats). Out: how much of that was filled in. */
	size_t size;
	/* Of the whole reclaimer. */
	uint64_t generations;
	/* The working-set histogram. It adds up to resident_bytes. */
	uint64_t bytes_by_age[SLAT_AGES];
	uint64_t resident_bytes;
	/* Of those, the working set: used again since they came, or back soon after eviction. */
	uint64_t protected_bytes;
	/* Pages, of whatever size. */
	uint64_t evictions;
	uint64_t refaults;
	/* Pages that were old enough to go, or lay near one, but turned out to be in use. */
	uint64_t rescues;
	/* Tables with resident pages that walks asked about, and that the filter saved them. */
	uint64_t tables_walked;
	uint64_t tables_skipped;
};

/* Reads the state of all of the VM's resident pages. */
SLAT_MUST_CHECK enum slat_result slat_reclaim_stats(const struct slat_reclaim_vm *vm,
						    struct slat_reclaim_stats *stats);

SLAT_END_DECLS

#endif
