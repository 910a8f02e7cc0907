/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory half of host.h, in Linux. Everything is charged to the calling task's cgroup. */
#include "table.h"

static_assert(sizeof(struct slat_table) <= sizeof_field(struct kvm_mmu_page, unsync_child_bitmap));

/* Workers and caches live on the stack, so the engine only asks for a tree and its NX back-off. */
static void *alloc_handle(void *kvm, size_t bytes)
{
	if (bytes == sizeof(struct slat_tree))
		bytes = sizeof(struct slat_kvm_tree);
	/* A size that is a multiple of 64 gets memory aligned to 64. */
	return kzalloc(bytes, GFP_KERNEL_ACCOUNT);
}

static void free_handle(void *kvm, void *memory, size_t bytes)
{
	kfree(memory);
}

static struct slat_table *join(struct kvm_mmu_page *sp, u64 *entries)
{
	sp->spt = entries;
	set_page_private(virt_to_page(entries), (unsigned long)sp);
	slat_kvm_table(sp)->entries = entries;
	return slat_kvm_table(sp);
}

struct slat_table *slat_kvm_take_table(struct kvm_vcpu *vcpu)
{
	struct kvm_mmu_memory_cache *headers = &vcpu->arch.mmu_page_header_cache;
	struct kvm_mmu_memory_cache *pages = &vcpu->arch.mmu_shadow_page_cache;

	if (!headers->nobjs || !pages->nobjs)
		return NULL;
	return join(kvm_mmu_memory_cache_alloc(headers), kvm_mmu_memory_cache_alloc(pages));
}

static struct slat_table *alloc_table(void *kvm, size_t bytes, int *node)
{
	struct kvm_mmu_page *sp = kmem_cache_zalloc(mmu_page_header_cache, GFP_KERNEL_ACCOUNT);
	u64 *entries;

	*node = SLAT_NO_NODE;
	if (!sp)
		return NULL;
	/* Not cleared: the engine writes every entry before it links a table. */
	entries = (u64 *)__get_free_page(GFP_KERNEL_ACCOUNT);
	if (!entries) {
		kmem_cache_free(mmu_page_header_cache, sp);
		return NULL;
	}
	return join(sp, entries);
}

static void free_table(void *kvm, struct slat_table *table, size_t bytes)
{
	free_page((unsigned long)table->entries);
	kmem_cache_free(mmu_page_header_cache, slat_kvm_page(table));
}

static struct slat_table *find_table(void *kvm, struct slat_hpa address)
{
	return slat_kvm_table(to_shadow_page(address.value));
}

static void grace_period_over(struct rcu_head *head)
{
	slat_tables_expired(slat_kvm_table(container_of(head, struct kvm_mmu_page, rcu_head)));
}

static void after_grace_period(void *kvm, struct slat_table *batch)
{
	call_rcu(&slat_kvm_page(batch)->rcu_head, grace_period_over);
}

/* Whoever froze an entry holds mmu_lock, and so is running. */
static void relax(void *kvm)
{
	cpu_relax();
}

void slat_kvm_provide_memory(struct kvm *kvm, struct slat_host *host)
{
	host->context = kvm;
	host->table_offset = PAGE_OFFSET;
	host->alloc = alloc_handle;
	host->free = free_handle;
	host->alloc_table = alloc_table;
	host->free_table = free_table;
	host->find_table = find_table;
	host->after_grace_period = after_grace_period;
	host->relax = relax;
}
