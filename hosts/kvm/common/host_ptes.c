/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the VMM's page tables, and having Linux fill them in, for pages that the guest has not
 * asked for. get_user_pages() will not do: it stops at the first hole, and marks pages as used.
 *
 * mmap_lock keeps the upper tables. Linux may free a table of PTEs without it, but not while
 * interrupts are off, so those are read a few at a time in that way.
 */
#include "host_ptes.h"

#include <linux/hugetlb_inline.h>
#include <linux/pagemap.h>
#include <linux/pkeys.h>
#include <linux/shmem_fs.h>
#include <linux/userfaultfd_k.h>

/*
 * The page that faulted has passed get_user_pages(), so this is not secret memory. A protection key
 * can change with no notifier, and so must be checked at each page's own fault.
 */
bool slat_kvm_is_plain_memory(struct vm_area_struct *vma)
{
	const vm_flags_t special = is_vm_hugetlb_page(vma) ? VM_IO : VM_SPECIAL;

	return (vma->vm_flags & (VM_READ | VM_SHADOW_STACK | special)) == VM_READ &&
	       !vma_is_dax(vma) && !vma_pkey(vma);
}

static bool is_shared_memory(struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_SHARED) && shmem_mapping(vma->vm_file->f_mapping);
}

/* NULL if there is no table of PMDs. */
static pmd_t *find_pmd(struct mm_struct *mm, unsigned long hva)
{
	pgd_t *pgd = pgd_offset(mm, hva);
	p4d_t *p4d;
	pud_t *pud;
	pud_t entry;

	if (pgd_none(pgdp_get(pgd)))
		return NULL;
	p4d = p4d_offset(pgd, hva);
	if (!p4d_present(p4dp_get(p4d)))
		return NULL;
	pud = pud_offset(p4d, hva);
	entry = pudp_get(pud);
	if (!pud_present(entry) || pud_leaf(entry))
		return NULL;
	return pud_pgtable(entry) + pmd_index(hva);
}

static pmd_t read_pmd(struct mm_struct *mm, unsigned long hva)
{
	pmd_t *pmd = find_pmd(mm, hva);

	return pmd ? pmdp_get_lockless(pmd) : __pmd(0);
}

/* With interrupts off since @pmd was read. NULL if it points at no table. */
static pte_t *find_pte(pmd_t pmd, unsigned long hva)
{
	return pmd_present(pmd) && !pmd_leaf(pmd) ? pte_offset_kernel(&pmd, hva) : NULL;
}

/* How many of the pages from @hva to @end one table of PTEs and one mask can hold. */
static unsigned int pages_in_step(unsigned long hva, unsigned long end)
{
	return (unsigned int)slat_min((pmd_addr_end(hva, end) - hva) >> PAGE_SHIFT, SLAT_RUN_PAGES);
}

/* userfaultfd may use such a PTE for its own ends, and must then see the guest's access. */
static bool is_local_hint(struct vm_area_struct *vma, pte_t pte)
{
	return pte_protnone(pte) && !pte_special(pte) && !uffd_disable_fault_around(vma) &&
	       pfn_to_nid(pte_pfn(pte)) == numa_node_id();
}

/* Reading */

struct reading {
	struct vm_area_struct *vma;
	struct slat_page_run *run;
	bool is_shared_memory;
	bool saw_hint;
};

/*
 * Nothing tells Linux of a write through a leaf that was mapped ahead, so it must think the page
 * dirty already. It cleans a PTE only after an MMU notifier. It cleans a folio of shared memory
 * only once that is unmapped, and a read fault there leaves the PTE writable and clean.
 */
static bool is_known_dirty(const struct reading *reading, bool pte_is_dirty, unsigned long pfn)
{
	return pte_is_dirty || (reading->is_shared_memory && folio_test_dirty(pfn_folio(pfn)));
}

static void read_ptes(struct reading *reading, pte_t *ptes, unsigned int first, u64 wanted)
{
	struct slat_page_run *run = reading->run;
	u64 resident = 0, writable = 0;

	for (; wanted; wanted &= wanted - 1) {
		const unsigned int i = slat_first_bit(wanted);
		const pte_t pte = ptep_get_lockless(&ptes[i - first]);

		if (unlikely(!pte_present(pte) || pte_protnone(pte) || pte_special(pte))) {
			reading->saw_hint |= is_local_hint(reading->vma, pte);
			continue;
		}
		run->hpa[i] = SLAT_HPA(PFN_PHYS(pte_pfn(pte)));
		resident |= wanted & -wanted;
		if (pte_write(pte) && is_known_dirty(reading, pte_dirty(pte), pte_pfn(pte)))
			writable |= wanted & -wanted;
	}
	run->resident |= resident;
	run->writable |= writable;
}

/* A huge page that the guest cannot have as one, as in a memslot that is not aligned. */
static void read_huge_pmd(struct reading *reading, pmd_t pmd, unsigned long hva, unsigned int first,
			  u64 wanted)
{
	const unsigned long pfn = pmd_pfn(pmd) + pte_index(hva);
	struct slat_page_run *run = reading->run;

	if (!pmd_access_permitted(pmd, false) || pmd_protnone(pmd))
		return;
	run->resident |= wanted;
	if (pmd_write(pmd) && is_known_dirty(reading, pmd_dirty(pmd), pfn))
		run->writable |= wanted;
	for (; wanted; wanted &= wanted - 1)
		run->hpa[slat_first_bit(wanted)] =
			SLAT_HPA(PFN_PHYS(pfn + slat_first_bit(wanted) - first));
}

bool slat_kvm_read_host_ptes(struct vm_area_struct *vma, unsigned long hva,
			     struct slat_page_run *run)
{
	const unsigned long end = hva + (slat_last_bit(run->wanted) + 1UL) * PAGE_SIZE;
	struct reading reading = { vma, run, is_shared_memory(vma), false };
	unsigned long interrupts;

	local_irq_save(interrupts);
	for (unsigned int first = 0, count; hva < end; first += count, hva += count * PAGE_SIZE) {
		const pmd_t pmd = read_pmd(vma->vm_mm, hva);
		pte_t *ptes = find_pte(pmd, hva);
		u64 wanted;

		count = pages_in_step(hva, end);
		wanted = run->wanted & slat_low_bits(count) << first;
		if (ptes)
			read_ptes(&reading, ptes, first, wanted);
		else if (pmd_present(pmd))
			read_huge_pmd(&reading, pmd, hva, first, wanted);
	}
	local_irq_restore(interrupts);
	return reading.saw_hint;
}

/* Having Linux fill them in */

/* Bit i is about page i of a step. */
struct survey {
	u64 absent;
	u64 local_hints;
	u64 young;
};

static struct survey survey_ptes(struct vm_area_struct *vma, unsigned long hva, unsigned int count)
{
	struct survey survey = { 0, 0, 0 };
	unsigned long interrupts;
	pte_t *ptes;

	local_irq_save(interrupts);
	ptes = find_pte(read_pmd(vma->vm_mm, hva), hva);
	for (unsigned int i = 0; ptes && i < count; i++) {
		const pte_t pte = ptep_get_lockless(&ptes[i]);

		survey.absent |= (u64)pte_none(pte) << i;
		survey.local_hints |= (u64)is_local_hint(vma, pte) << i;
		survey.young |= (u64)(pte_present(pte) && pte_young(pte)) << i;
	}
	local_irq_restore(interrupts);
	return survey;
}

/*
 * Linux makes a new PTE young, which would keep its page from reclaim. Hardware changes that bit
 * at any time, so Linux copes with this doing so. If the PTE has changed meanwhile, it is in use.
 */
static void make_old(struct vm_area_struct *vma, unsigned long hva, u64 pages)
{
	unsigned long interrupts;
	pte_t *ptes;

	local_irq_save(interrupts);
	ptes = find_pte(read_pmd(vma->vm_mm, hva), hva);
	for (; ptes && pages; pages &= pages - 1) {
		pte_t *ptep = &ptes[slat_first_bit(pages)];
		const pte_t pte = ptep_get_lockless(ptep);

		if (pte_present(pte) && pte_young(pte))
			cmpxchg(&ptep->pte, pte.pte, pte_mkold(pte).pte);
	}
	local_irq_restore(interrupts);
}

/* A write to a private file is copied, and one to a shared file on disk must be announced. */
bool slat_kvm_can_map_cached(struct vm_area_struct *vma, bool write)
{
	return vma->vm_ops && vma->vm_ops->map_pages && !(vma->vm_flags & VM_RAND_READ) &&
	       !uffd_disable_fault_around(vma) && (!write || is_shared_memory(vma));
}

/*
 * Linux's own fault-around. It maps only what is cached, up to date and unlocked, so it never reads
 * from disk, fills a hole or wakes userfaultfd. The pages must share a table of PTEs.
 */
static void call_map_pages(struct vm_area_struct *vma, unsigned long hva, unsigned int count)
{
	const pgoff_t first = linear_page_index(vma, hva);
	struct vm_fault fault = {
		.vma = vma,
		.pgoff = first,
		.address = hva,
		.real_address = hva,
		.pmd = find_pmd(vma->vm_mm, hva),
	};

	rcu_read_lock();
	vma->vm_ops->map_pages(&fault, first, first + count - 1);
	rcu_read_unlock();
}

void slat_kvm_map_cached_pages(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	for (unsigned int count; start < end; start += count * PAGE_SIZE) {
		u64 absent;

		count = pages_in_step(start, end);
		absent = survey_ptes(vma, start, count).absent;
		if (!absent)
			continue;
		call_map_pages(vma, start + slat_first_bit(absent) * PAGE_SIZE,
			       slat_last_bit(absent) - slat_first_bit(absent) + 1);
		make_old(vma, start, absent);
	}
}

/*
 * Taking the fault, rather than mapping past it, keeps the balancer's counts of local and remote
 * accesses, and lets Linux decide whether the page is writable. These flags never wait for I/O or
 * for userfaultfd, and never drop mmap_lock.
 */
static void take_hint(struct vm_area_struct *vma, unsigned long hva)
{
	/* Looks again at the last moment: a fault on a page that has gone would bring it back. */
	if (survey_ptes(vma, hva, 1).local_hints)
		handle_mm_fault(vma, hva, FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT, NULL);
}

void slat_kvm_take_local_hints(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	for (unsigned int count; start < end; start += count * PAGE_SIZE) {
		struct survey survey;

		count = pages_in_step(start, end);
		survey = survey_ptes(vma, start, count);
		for (u64 left = survey.local_hints; left; left &= left - 1)
			take_hint(vma, start + slat_first_bit(left) * PAGE_SIZE);
		make_old(vma, start, survey.local_hints & ~survey.young);
		cond_resched();
	}
}
