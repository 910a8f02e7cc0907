/* SPDX-License-Identifier: MIT */
#include "shim/mm.h"

#include <stdlib.h>

#include "sides/side.h"

#define LEVELS 4U

static pte_t *allocate_tables(u64 count)
{
	pte_t *tables = aligned_alloc(PAGE_SIZE, count * PAGE_SIZE);

	if (!tables)
		fail("no memory for the VMM's page tables");
	return memset(tables, 0, count * PAGE_SIZE);
}

/* As anonymous memory is after the VMM has written it. The tables end up in no cache. */
static void map_all(struct mm_struct *mm, u64 pages)
{
	const u64 count = pages / (PTRS_PER_PTE - 1) + LEVELS;
	pte_t *spare = allocate_tables(count);

	mm->tables = spare;
	for (u64 page = 0; page < pages; page++) {
		const unsigned long address = VMM_ADDRESS + page * PAGE_SIZE;
		pte_t *entry = pgd_offset(mm, address);

		for (unsigned int level = LEVELS - 1; level; level--) {
			if (pte_none(*entry)) {
				entry->pte = (u64)spare | HOST_PTE_PRESENT;
				spare += PTRS_PER_PTE;
			}
			entry = entry_below(*entry, address, level - 1);
		}
		entry->pte = PFN_PHYS(FIRST_FRAME + page) | HOST_PTE_PRESENT | HOST_PTE_WRITE |
			     HOST_PTE_YOUNG | HOST_PTE_DIRTY;
	}
	evict_from_caches(mm->tables, count * PAGE_SIZE);
}

void mm_create(struct mm_struct *mm, u64 pages, bool resident)
{
	*mm = (struct mm_struct){
		.pgd = allocate_tables(1),
		.vma = { mm, VMM_ADDRESS, VMM_ADDRESS + pages * PAGE_SIZE, VM_READ, NULL },
	};
	if (resident)
		map_all(mm, pages);
}

void mm_destroy(struct mm_struct *mm)
{
	free(mm->tables);
	free(mm->pgd);
}

unsigned long find_next_bit(const unsigned long *words, unsigned long bits, unsigned long from)
{
	while (from < bits && !test_bit(from, words))
		from++;
	return min(from, bits);
}

unsigned long find_last_bit(const unsigned long *words, unsigned long bits)
{
	for (unsigned long bit = bits; bit--;)
		if (test_bit(bit, words))
			return bit;
	return bits;
}
