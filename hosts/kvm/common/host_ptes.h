/* SPDX-License-Identifier: GPL-2.0-only */
/* The VMM's own page tables. Each call needs mmap_lock, and addresses inside the VMA. */
#ifndef SLAT_KVM_COMMON_HOST_PTES_H
#define SLAT_KVM_COMMON_HOST_PTES_H

#include <linux/mm.h>

#include "seam.h"

/* Whether a present PTE there says all that KVM would learn by asking Linux for the page. */
bool slat_kvm_is_plain_memory(struct vm_area_struct *vma);

/*
 * Describes the pages from @hva on. The answer holds until an MMU notifier says otherwise. Returns
 * whether it left out a page of this node that only awaits a NUMA hinting fault.
 */
bool slat_kvm_read_host_ptes(struct vm_area_struct *vma, unsigned long hva,
			     struct slat_page_run *run);

/* Whether mapping the page cache there would serve reads, or else a @write. */
bool slat_kvm_can_map_cached(struct vm_area_struct *vma, bool write);

/* These two may sleep. They leave the pages as old as they were. */

/* Gives PTEs to the pages of [@start, @end) that are in the page cache. */
void slat_kvm_map_cached_pages(struct vm_area_struct *vma, unsigned long start, unsigned long end);

/* Takes the NUMA hinting faults of those that are on this CPU's node, and so need not move. */
void slat_kvm_take_local_hints(struct vm_area_struct *vma, unsigned long start, unsigned long end);

#endif
