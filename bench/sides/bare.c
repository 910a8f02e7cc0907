/* SPDX-License-Identifier: MIT */
/*
 * The least that a job with a locked instruction for each page, or each two, can take: those
 * instructions and a walk, with no statistics, reports, yields, RCU or error paths. It has only
 * what the rows that are held to it need.
 */
#include <stdlib.h>

#include "fail.h"
#include "hardware.h"
#include "shim/lock.h"
#include "shim/memory.h"
#include "shim/task.h"

#define LEAF_BITS (EPT_RWX | EPT_WRITE_BACK | EPT_ACCESSED | EPT_DIRTY)
#define LINE_ENTRIES 8

struct vm {
	uint64_t *root;
	uint64_t pages;
	_Alignas(CACHE_LINE) rwlock_t lock;
};

static uint64_t *table_below(uint64_t entry)
{
	return (uint64_t *)((entry & EPT_ADDRESS) + direct_map_offset);
}

static uint64_t *new_table(uint64_t first, uint64_t step)
{
	uint64_t *table = page_alloc();

	for (unsigned int i = 0; i < EPT_ENTRIES; i++)
		table[i] = first + i * step;
	return table;
}

static uint64_t link_to(const uint64_t *table)
{
	return ((uintptr_t)table - direct_map_offset) | EPT_RWX;
}

static bool try_fill(uint64_t *entry, uint64_t value)
{
	uint64_t empty = 0;

	return __atomic_compare_exchange_n(entry, &empty, value, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static __attribute__((cold, noinline)) uint64_t link_table(uint64_t *entry)
{
	uint64_t *table = new_table(0, 0);

	if (!try_fill(entry, link_to(table)))
		page_free(table);
	return __atomic_load_n(entry, __ATOMIC_ACQUIRE);
}

static inline __attribute__((always_inline)) uint64_t *entry_for(const struct vm *vm, uint64_t page,
								 enum leaf_size size)
{
	uint64_t *table = vm->root;

#pragma GCC unroll 3
	for (unsigned int level = ROOT_LEVEL; level > size; level--) {
		uint64_t *entry = &table[(page >> 9 * level) % EPT_ENTRIES];
		const uint64_t link = __atomic_load_n(entry, __ATOMIC_ACQUIRE);

		table = table_below(link ? link : link_table(entry));
	}
	return &table[(page >> 9 * size) % EPT_ENTRIES];
}

static struct vm *create(uint64_t pages, bool name_pages)
{
	struct vm *vm = aligned_alloc(CACHE_LINE, sizeof(*vm));

	(void)name_pages;
	if (!vm)
		fail("no memory for a VM");
	*vm = (struct vm){ .root = new_table(0, 0), .pages = pages };
	return vm;
}

static void free_tables(uint64_t *table, unsigned int level)
{
	for (unsigned int i = 0; level && i < EPT_ENTRIES; i++)
		if (table[i] && !(table[i] & EPT_HUGE))
			free_tables(table_below(table[i]), level - 1);
	page_free(table);
}

static void destroy(struct vm *vm)
{
	free_tables(vm->root, ROOT_LEVEL);
	free(vm);
}

static uint64_t root(struct vm *vm)
{
	return link_to(vm->root) & EPT_ADDRESS;
}

static void fault(struct vm *vm, unsigned int vcpu, uint64_t first, uint64_t pages,
		  enum leaf_size size)
{
	(void)vcpu;
	for (uint64_t page = first; page < first + pages; page += pages_in(size)) {
		const uint64_t leaf = (FIRST_FRAME + page) << PAGE_SHIFT | LEAF_BITS;

		read_lock(&vm->lock);
		if (size == LEAF_4K)
			try_fill(entry_for(vm, page, LEAF_4K), leaf);
		else
			try_fill(entry_for(vm, page, size), leaf | EPT_HUGE);
		read_unlock(&vm->lock);
	}
}

static void split(struct vm *vm)
{
	for (uint64_t page = 0; page < vm->pages; page += EPT_ENTRIES) {
		uint64_t *entry = entry_for(vm, page, LEAF_2M);

		*entry = link_to(new_table(*entry & ~EPT_HUGE, PAGE_SIZE));
	}
}

static inline void clear_in_pair(uint64_t *pair, uint64_t bit)
{
	uint64_t low = pair[0], high = pair[1];

	__asm__ volatile("lock cmpxchg16b (%2)"
			 : "+a"(low), "+d"(high)
			 : "r"(pair), "b"(low & ~bit), "c"(high & ~bit)
			 : "cc", "memory");
}

static void clear_everywhere(struct vm *vm, uint64_t bit)
{
	for (uint64_t end = EPT_ENTRIES; end <= vm->pages; end += EPT_ENTRIES) {
		uint64_t *table = entry_for(vm, end - EPT_ENTRIES, LEAF_4K);
		const uint64_t *next = end < vm->pages ? entry_for(vm, end, LEAF_4K) : table;

		for (unsigned int line = 0; line < EPT_ENTRIES; line += LINE_ENTRIES) {
			__builtin_prefetch(&next[line]);
#pragma GCC unroll 4
			for (unsigned int i = 0; i < LINE_ENTRIES; i += 2)
				clear_in_pair(&table[line + i], bit);
		}
	}
	count_flush();
}

static void protect(struct vm *vm)
{
	clear_everywhere(vm, EPT_WRITE);
}

static void clear_dirty(struct vm *vm)
{
	clear_everywhere(vm, EPT_DIRTY);
}

/* These three are for a full bitmap, and for pages that are all dirty or all young. */

static void clear_dirty_by_mask(struct vm *vm, const uint64_t *bitmap)
{
	(void)bitmap;
	clear_dirty(vm);
}

static void harvest(struct vm *vm, uint64_t *log)
{
	clear_dirty(vm);
	for (uint64_t word = 0; word < vm->pages / 64; word++)
		log[word] = ~0UL;
}

static bool age(struct vm *vm, bool skip_idle)
{
	(void)skip_idle;
	clear_everywhere(vm, EPT_ACCESSED);
	return true;
}

static void age_by_page(struct vm *vm, uint64_t *bitmap)
{
	for (uint64_t page = 0, pages = vm->pages; page < pages; page++) {
		uint64_t *entry = entry_for(vm, page, LEAF_4K);
		const uint64_t young = (*entry & EPT_ACCESSED) / EPT_ACCESSED;

		__builtin_prefetch(entry + 4L * LINE_ENTRIES);
		if (young)
			__atomic_fetch_and(entry, ~EPT_ACCESSED, __ATOMIC_SEQ_CST);
		bitmap[page / 64] |= young << page % 64;
	}
}

const struct side bare_side = {
	.name = "bare",
	.reports = REPORTS_NEVER,
	.create = create,
	.destroy = destroy,
	.root = root,
	.fault = fault,
	.split = split,
	.protect = protect,
	.clear_dirty = clear_dirty,
	.clear_dirty_by_mask = clear_dirty_by_mask,
	.harvest = harvest,
	.age = age,
	.age_by_page = age_by_page,
};
