/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the VMM's page tables, and having Linux fill them in, for pages that the guest has not
 * asked for. get_user_pages() will not do: it stops at the first hole, and marks pages as used.
 *
 * Linux may free a table of PTEs, or hugetlb's shared table of PMDs, without mmap_lock. It cannot
 * while interrupts are off, so tables are read in that way.
 */
#include "host_ptes.h"

#include <linux/hugetlb_inline.h>
#include <linux/pagemap.h>
#include <linux/pkeys.h>
#include <linux/shmem_fs.h>
#include <linux/userfaultfd_k.h>

/*
 * Secret memory needs no test: KVM can map no page of it, and without a leaf to copy nothing is
 * mapped ahead. A protection key's rights change with no notifier, so each page's own fault must
 * check them.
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
	u64 resident = wanted, writable = wanted;

	/* A long run is mostly followed by the next, whose misses can overlap this one's. */
	for (unsigned int i = 0; wanted >> 63 && i < 2 * SLAT_RUN_PAGES; i += SLAT_LINE_ENTRIES)
		__builtin_prefetch(&ptes[i]);

	if (!wanted)
		return;
	/* Reading the few unwanted PTEs in between is cheaper than finding each wanted one. */
	for (unsigned int i = slat_first_bit(wanted), last = slat_last_bit(wanted); i <= last;
	     i++) {
		const pte_t pte = ptep_get_lockless(&ptes[i - first]);

		if (unlikely(!pte_present(pte) || pte_protnone(pte) || pte_special(pte))) {
			reading->saw_hint |= (wanted >> i & 1) && is_local_hint(reading->vma, pte);
			resident &= ~SLAT_BIT(i);
			continue;
		}
		run->hpa[i] = SLAT_HPA(PFN_PHYS(pte_pfn(pte)));
		if (unlikely(!pte_write(pte) ||
			     !is_known_dirty(reading, pte_dirty(pte), pte_pfn(pte))))
			writable &= ~SLAT_BIT(i);
	}
	run->resident |= resident;
	run->writable |= resident & writable;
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
	for (unsigned int first = 0, count; first < SLAT_RUN_PAGES && hva < end;
	     first += count, hva += count * PAGE_SIZE) {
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

/*
 * The VMA's part of one table of PTEs. Linux maps or restores a large folio as a whole, so it may
 * change any of these, and not only those that it is asked to.
 */
struct survey {
	unsigned long start;
	unsigned long end;
	/* By pte_index(). */
	DECLARE_BITMAP(absent, PTRS_PER_PTE);
	DECLARE_BITMAP(hinted, PTRS_PER_PTE);
	/* Absent, or hinted and old. */
	DECLARE_BITMAP(to_keep_old, PTRS_PER_PTE);
};

static void survey_table(struct survey *survey, struct vm_area_struct *vma, unsigned long hva)
{
	unsigned long interrupts;
	pte_t *ptep;

	*survey = (struct survey){ .start = slat_max(hva & PMD_MASK, vma->vm_start),
				   .end = pmd_addr_end(hva, vma->vm_end) };
	local_irq_save(interrupts);
	ptep = find_pte(read_pmd(vma->vm_mm, hva), survey->start);
	for (hva = survey->start; ptep && hva < survey->end; hva += PAGE_SIZE) {
		const pte_t pte = ptep_get_lockless(ptep++);

		if (pte_none(pte))
			__set_bit(pte_index(hva), survey->absent);
		if (pte_protnone(pte))
			__set_bit(pte_index(hva), survey->hinted);
		if (pte_none(pte) || (pte_protnone(pte) && !pte_young(pte)))
			__set_bit(pte_index(hva), survey->to_keep_old);
	}
	local_irq_restore(interrupts);
}

/*
 * Linux makes a new PTE young, which would keep its page from reclaim. Hardware changes that bit
 * at any time, so Linux copes with this doing so. A page that a vCPU has faulted on meanwhile is
 * young in its SPTE.
 */
static void keep_old(const struct survey *survey, struct vm_area_struct *vma)
{
	unsigned long interrupts, index;
	pte_t *table;

	local_irq_save(interrupts);
	table = find_pte(read_pmd(vma->vm_mm, survey->start), survey->start & PMD_MASK);
	for_each_set_bit(index, survey->to_keep_old, table ? PTRS_PER_PTE : 0) {
		const pte_t pte = ptep_get_lockless(&table[index]);

		if (pte_present(pte) && pte_young(pte))
			cmpxchg(&table[index].pte, pte.pte, pte_mkold(pte).pte);
	}
	local_irq_restore(interrupts);
}

/*
 * A write to a private file is copied, and one to a shared file on disk must be announced. In a
 * locked VMA, a page that is mapped can no longer be reclaimed.
 */
bool slat_kvm_can_map_cached(struct vm_area_struct *vma, bool write)
{
	return vma->vm_ops && vma->vm_ops->map_pages &&
	       !(vma->vm_flags & (VM_RAND_READ | VM_LOCKED)) && !uffd_disable_fault_around(vma) &&
	       (!write || is_shared_memory(vma));
}

/*
 * Linux's own fault-around. It maps only what is cached, up to date and unlocked, so it never reads
 * from disk, fills a hole or wakes userfaultfd. The pages must share a table of PTEs.
 */
static void call_map_pages(struct vm_area_struct *vma, unsigned long hva, unsigned long count)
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
	for (unsigned long next; start < end; start = next) {
		unsigned long after_last, first;
		struct survey survey;

		next = pmd_addr_end(start, end);
		survey_table(&survey, vma, start);
		after_last = pte_index(next - 1) + 1;
		first = find_next_bit(survey.absent, after_last, pte_index(start));
		if (first == after_last)
			continue;
		call_map_pages(vma, (start & PMD_MASK) + first * PAGE_SIZE,
			       find_last_bit(survey.absent, after_last) + 1 - first);
		keep_old(&survey, vma);
	}
}

/*
 * Taking the fault, rather than mapping past it, lets Linux decide whether the page is writable.
 * It also counts as a local access: without those, the balancer would see only remote ones, and
 * move the vCPU. These flags never wait for userfaultfd, and never drop mmap_lock.
 */
static void take_hint_if_local(struct vm_area_struct *vma, unsigned long hva)
{
	unsigned long interrupts;
	bool is_local;
	pte_t *ptep;

	/*
	 * At the last moment, because a page that goes between this and the fault comes back, as if
	 * the guest had read it.
	 */
	local_irq_save(interrupts);
	ptep = find_pte(read_pmd(vma->vm_mm, hva), hva);
	is_local = ptep && is_local_hint(vma, ptep_get_lockless(ptep));
	local_irq_restore(interrupts);
	if (is_local)
		handle_mm_fault(vma, hva, FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT, NULL);
}

void slat_kvm_take_local_hints(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	while (start < end) {
		const unsigned long next = pmd_addr_end(start, end);
		struct survey survey;

		survey_table(&survey, vma, start);
		for (; start < next; start += PAGE_SIZE) {
			if (test_bit(pte_index(start), survey.hinted))
				take_hint_if_local(vma, start);
			cond_resched();
		}
		keep_old(&survey, vma);
	}
}
