/* SPDX-License-Identifier: MIT */
/*
 * Copy-on-write that the host breaks in find_page(), with no invalidation.
 *
 * Only a page that was not writable can be replaced so. The original and the copy are the same
 * until the guest writes, so the rule is this: before a leaf grants writing, no leaf maps another
 * page for that host address, and no fault is about to. Whoever finds one evicts it.
 *
 * Leaves can be looked at. A fault that is about to map a read-only page shows itself by a watch:
 * it opens that, looks the page up again, and closes it after the leaf is in. So a fault that got
 * the copy sees the watch or the leaf, or else the second look-up got the copy too.
 */
#ifndef SLAT_SRC_VM_COPIES_H
#define SLAT_SRC_VM_COPIES_H

#include "vm/vm.h"

struct slat_watch {
	/* The read-only host page. Empty once it has been evicted, which is in exclusive mode. */
	struct slat_host_range host;
	/* Its host-physical address less its host address. */
	uint64_t displacement;
	struct slat_watch *next;
};

/* Unlocked. @page is what backed @hva, and is to be looked up again next. */
void slat_watch_open(struct slat_agent *agent, struct slat_watch *watch, uint64_t hva,
		     const struct slat_host_page *page);
void slat_watch_close(struct slat_vm *vm, struct slat_watch *watch);

/* Shared. Whether a leaf of @level may map the read-only @page, which backs @hva. */
bool slat_watch_covers(const struct slat_vm *vm, const struct slat_watch *watch, uint64_t hva,
		       const struct slat_host_page *page, unsigned int level);

/*
 * Shared. Whether writing may be granted to the block of @level around @hva, which @page backs.
 * SLAT_OCCUPIED if an original must be evicted first, and SLAT_RETRY if an entry is frozen.
 * SLAT_BAD_LEVEL if the block has tables below tables, which would take too long without a yield.
 */
enum slat_result slat_check_for_originals(struct slat_vm *vm, uint64_t hva,
					  const struct slat_host_page *page, unsigned int level);

/* Shared. The same, for whatever @fault can map. @unaliased if its slot is known to be so. */
enum slat_result slat_check_fault_for_originals(struct slat_vm *vm, struct slat_fault *fault,
						uint64_t hva, const struct slat_host_page *page,
						bool unaliased);

/* Shared. Whether another slot has any of @slot's host range. */
bool slat_slot_has_aliases(const struct slat_vm *vm, const struct slat_slot *slot);

/* Unlocked. Unmaps every alias of the host page at @hva, and sends its watchers back. */
void slat_evict_originals(struct slat_agent *agent, uint64_t hva,
			  const struct slat_host_page *page);

#endif
