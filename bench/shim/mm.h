/* SPDX-License-Identifier: MIT */
/*
 * The VMM's address space, as the port reads it to map ahead: one anonymous VMA on x86's four-level
 * page tables. The VMA is found with no search, and interrupts are never really turned off.
 */
#ifndef BENCH_SHIM_MM_H
#define BENCH_SHIM_MM_H

#include "shim/kernel.h"

#define PTRS_PER_PTE 512
#define PMD_MASK (~(PMD_SIZE - 1))
#define PFN_PHYS(frame) ((u64)(frame) << PAGE_SHIFT)

#define HOST_PTE_PRESENT BIT(0)
#define HOST_PTE_WRITE BIT(1)
#define HOST_PTE_YOUNG BIT(5)
#define HOST_PTE_DIRTY BIT(6)
#define HOST_PTE_HUGE BIT(7)
#define HOST_PTE_PROTNONE BIT(8)
#define HOST_PTE_SPECIAL BIT(9)
#define HOST_PTE_ADDRESS GENMASK_ULL(51, 12)

/* An upper entry holds its table's pointer. */
typedef struct {
	u64 pte;
} pte_t, pmd_t, pud_t, p4d_t, pgd_t;

typedef unsigned long vm_flags_t, pgoff_t;

#define VM_READ BIT(0)
#define VM_SHARED BIT(1)
#define VM_IO BIT(2)
#define VM_SPECIAL (VM_IO | BIT(6))
#define VM_SHADOW_STACK BIT(3)
#define VM_RAND_READ BIT(4)
#define VM_LOCKED BIT(5)

struct vm_fault {
	struct vm_area_struct *vma;
	pgoff_t pgoff;
	unsigned long address;
	unsigned long real_address;
	pmd_t *pmd;
};

struct vm_area_struct {
	struct mm_struct *vm_mm;
	unsigned long vm_start;
	unsigned long vm_end;
	vm_flags_t vm_flags;
	const struct {
		int (*map_pages)(struct vm_fault *fault, pgoff_t first, pgoff_t last);
	} * vm_ops;
};

struct mm_struct {
	pgd_t *pgd;
	struct vm_area_struct vma;
	/* The tables of the lower levels, if any page is resident. */
	pte_t *tables;
	atomic64_t mmap_lock ____cacheline_aligned;
};

/* Page n of the @pages at VMM_ADDRESS is FIRST_FRAME + n, if they are @resident. */
#define VMM_ADDRESS BIT(46)
void mm_create(struct mm_struct *mm, u64 pages, bool resident);
void mm_destroy(struct mm_struct *mm);

static inline bool mmap_read_trylock(struct mm_struct *mm)
{
	atomic64_inc(&mm->mmap_lock);
	return true;
}

#define mmap_read_unlock(mm) atomic64_dec(&(mm)->mmap_lock)
#define vma_lookup(mm, address) (&(mm)->vma)
#define local_irq_save(flags) ((flags) = 0)
#define local_irq_restore(flags) ((void)(flags))

/* Walking */

static inline pte_t *entry_below(pte_t upper, unsigned long address, unsigned int level)
{
	return (pte_t *)(upper.pte & HOST_PTE_ADDRESS) +
	       (address >> (PAGE_SHIFT + 9 * level)) % PTRS_PER_PTE;
}

static inline pte_t ptep_get_lockless(const pte_t *ptep)
{
	return (pte_t){ READ_ONCE(ptep->pte) };
}

#define pte_index(address) (((address) >> PAGE_SHIFT) % PTRS_PER_PTE)
#define pmd_index(address) ((address) / PMD_SIZE % PTRS_PER_PTE)
#define pmd_addr_end(address, end) min(((address) | ~PMD_MASK) + 1, end)
#define pgd_offset(mm, address) entry_below((pte_t){ (u64)(mm)->pgd }, address, 3)
#define p4d_offset(pgd, address) (pgd)
#define pud_offset(p4d, address) entry_below(*(p4d), address, 2)
#define pud_pgtable(pud) entry_below(pud, 0, 1)
#define pte_offset_kernel(pmd, address) entry_below(*(pmd), address, 0)
#define pgdp_get ptep_get_lockless
#define p4dp_get ptep_get_lockless
#define pudp_get ptep_get_lockless
#define pmdp_get_lockless ptep_get_lockless
#define __pmd(value) ((pmd_t){ value })

/* Entries */

#define has_any(entry, bits) (((entry).pte & (bits)) != 0)
#define pte_none(entry) (!(entry).pte)
#define pte_present(entry) has_any(entry, HOST_PTE_PRESENT | HOST_PTE_PROTNONE)
#define pte_protnone(entry)                                                                        \
	(((entry).pte & (HOST_PTE_PRESENT | HOST_PTE_PROTNONE)) == HOST_PTE_PROTNONE)
#define pte_special(entry) has_any(entry, HOST_PTE_SPECIAL)
#define pte_write(entry) has_any(entry, HOST_PTE_WRITE)
#define pte_young(entry) has_any(entry, HOST_PTE_YOUNG)
#define pte_dirty(entry) has_any(entry, HOST_PTE_DIRTY)
#define pte_mkold(entry) ((pte_t){ (entry).pte & ~HOST_PTE_YOUNG })
#define pmd_leaf(entry) has_any(entry, HOST_PTE_HUGE)
#define pmd_access_permitted(entry, write) has_any(entry, HOST_PTE_PRESENT)
#define pgd_none pte_none
#define p4d_present pte_present
#define pud_present pte_present
#define pud_leaf pmd_leaf
#define pmd_present pte_present
#define pmd_protnone pte_protnone
#define pmd_write pte_write
#define pmd_dirty pte_dirty
#define pmd_pfn pte_pfn

/* Against L1TF, x86 inverts the address in an entry that is not present. */
static inline unsigned long pte_pfn(pte_t entry)
{
	const u64 address = has_any(entry, HOST_PTE_PRESENT) ? entry.pte : ~entry.pte;

	return (address & HOST_PTE_ADDRESS) >> PAGE_SHIFT;
}

/* The memory is no file's, and the host has one node, so none of the rest does any work. */

#define is_vm_hugetlb_page(vma) false
#define vma_is_dax(vma) ((vma)->vm_flags & BIT(7))
#define vma_pkey(vma) ((vma)->vm_flags >> 32)
#define uffd_disable_fault_around(vma) false
#define shmem_mapping(mapping) false
#define folio_test_dirty(folio) false
#define linear_page_index(vma, address) (((address) - (vma)->vm_start) >> PAGE_SHIFT)
#define numa_node_id() 0
#define pfn_to_nid(frame) 0
#define cpu_to_node(cpu) 0
#define handle_mm_fault(vma, address, flags, registers) BUG()
#define cmpxchg(pointer, old, value) ((void)__sync_val_compare_and_swap(pointer, old, value))

#define test_bit(bit, words) (((words)[(bit) / 64] >> (bit) % 64) & 1)
#define __set_bit(bit, words) ((words)[(bit) / 64] |= BIT((bit) % 64))
#define for_each_set_bit(bit, words, bits)                                                         \
	for ((bit) = 0; ((bit) = find_next_bit(words, bits, bit)) < (bits); (bit)++)
unsigned long find_next_bit(const unsigned long *words, unsigned long bits, unsigned long from);
unsigned long find_last_bit(const unsigned long *words, unsigned long bits);

#endif
