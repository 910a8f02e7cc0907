/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory half of host.h, in Linux. Everything is charged to the calling task's cgroup. */
#include <linux/module.h>

#include "state.h"

#include "tree/expire.h"

static_assert(sizeof(struct slat_table) <= sizeof_field(struct kvm_mmu_page, unsync_child_bitmap));

static bool numa_aware_pagetable __read_mostly = true;
module_param_named(numa_aware_pagetable, numa_aware_pagetable, bool, 0644);

/*
 * Workers and caches are embedded, so the engine only asks for a tree and its NX back-off. That is
 * eight pages: if they had to be contiguous, a new root could kill a guest on a fragmented host.
 */
static void *alloc_handle(void *kvm, size_t bytes)
{
	if (bytes == sizeof(struct slat_tree))
		bytes = sizeof(struct slat_kvm_tree);
	/* A size that is a multiple of 64 gets memory aligned to 64. */
	return kvzalloc(bytes, GFP_KERNEL_ACCOUNT);
}

static void free_handle(void *kvm, void *memory, size_t bytes)
{
	kvfree(memory);
}

/*
 * Asked for the page that a fault holds or that a leaf maps, so it is not going away. With one
 * node, there is no need to touch its struct page.
 */
static int node_of(void *caller, struct slat_gpa gpa, struct slat_hpa hpa)
{
	kvm_pfn_t pfn = hpa.value >> PAGE_SHIFT;
	struct page *page;

	/* The zero page says nothing of where the memory will be once it is written. */
	if (nr_online_nodes == 1 || is_zero_pfn(pfn))
		return SLAT_NO_NODE;
	page = kvm_pfn_to_refcounted_page(pfn);
	return page ? page_to_nid(page) : SLAT_NO_NODE;
}

/*
 * Without __GFP_THISNODE, Linux tries every node that the cpuset allows, nearest first, before it
 * reclaims on any.
 */
static struct page *alloc_page_near(int node)
{
	if (node == SLAT_NO_NODE || !READ_ONCE(numa_aware_pagetable))
		return alloc_page(GFP_KERNEL_ACCOUNT);
	return alloc_pages_node(node, GFP_KERNEL_ACCOUNT, 0);
}

static struct slat_table *alloc_table(void *kvm, size_t bytes, int *node)
{
	struct kvm_mmu_page *sp = kmem_cache_zalloc(mmu_page_header_cache, GFP_KERNEL_ACCOUNT);
	struct page *page;

	if (!sp)
		return NULL;
	/* Not cleared: the engine writes every entry before it links a table. */
	page = alloc_page_near(*node);
	if (!page) {
		kmem_cache_free(mmu_page_header_cache, sp);
		return NULL;
	}
	*node = page_to_nid(page);
	set_page_private(page, (unsigned long)sp);
	sp->spt = page_address(page);
	slat_kvm_table(sp)->entries = sp->spt;
	return slat_kvm_table(sp);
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

/*
 * Batches wait in a queue of the VM's own, not in call_rcu()'s. Linux may put callbacks off for
 * seconds, and the tables stay charged to the VMM meanwhile. From this queue, a vCPU that needs
 * tables can free them itself.
 */
enum {
	NEXT_BATCH,
	/* The value of slat_kvm_expiry.queued once this batch had joined. */
	QUEUED_THROUGH,
};

static void after_grace_period(void *kvm, struct slat_table *batch)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;
	u64 tables = 0;

	for (const struct slat_table *table = batch; table; table = table->next)
		tables++;

	spin_lock(&expiry->lock);
	WRITE_ONCE(expiry->queued, expiry->queued + tables);
	batch->host_data[NEXT_BATCH] = NULL;
	batch->host_data[QUEUED_THROUGH] = (void *)expiry->queued;
	if (expiry->oldest)
		expiry->newest->host_data[NEXT_BATCH] = batch;
	else
		expiry->oldest = batch;
	expiry->newest = batch;
	spin_unlock(&expiry->lock);
	queue_work(system_unbound_wq, &expiry->work);
}

/* The count is read first, so the grace period begins after each of those tables was unlinked. */
static void wait_for_readers(struct slat_kvm_expiry *expiry, void (*synchronize)(void))
{
	u64 queued;

	spin_lock(&expiry->lock);
	queued = expiry->queued;
	spin_unlock(&expiry->lock);

	synchronize();

	spin_lock(&expiry->lock);
	expiry->expired = max(expiry->expired, queued);
	spin_unlock(&expiry->lock);
}

/* Frees the oldest batch if its grace period is over. Returns how many tables that was. */
static u64 free_expired_batch(struct slat_kvm_expiry *expiry)
{
	struct slat_table *batch;
	u64 tables = 0;

	spin_lock(&expiry->lock);
	batch = expiry->oldest;
	if (expiry->freed < expiry->expired) {
		tables = (u64)batch->host_data[QUEUED_THROUGH] - expiry->freed;
		expiry->oldest = batch->host_data[NEXT_BATCH];
		WRITE_ONCE(expiry->freed, expiry->freed + tables);
	}
	spin_unlock(&expiry->lock);

	if (tables)
		slat_tables_expired(batch);
	return tables;
}

static void expire_in_background(struct work_struct *work)
{
	struct slat_kvm_expiry *expiry = container_of(work, struct slat_kvm_expiry, work);

	wait_for_readers(expiry, synchronize_rcu);
	while (free_expired_batch(expiry))
		cond_resched();
}

static bool has_too_many(const struct slat_kvm_expiry *expiry)
{
	return READ_ONCE(expiry->queued) > READ_ONCE(expiry->freed) + SLAT_MAX_EXPIRING_TABLES;
}

/*
 * Frees as many as the caller can allocate and no more, so a vCPU never pays for a whole large
 * unmap. One expedited grace period, of microseconds, covers all that is queued by then.
 */
void slat_kvm_limit_expiring_tables(struct kvm *kvm)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;

	for (u64 freed = 0; freed < SLAT_KVM_MAX_REFILL && has_too_many(expiry);) {
		u64 tables = free_expired_batch(expiry);

		if (!tables)
			wait_for_readers(expiry, synchronize_rcu_expedited);
		freed += tables;
	}
}

void slat_kvm_init_expiry(struct kvm *kvm)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;

	spin_lock_init(&expiry->lock);
	INIT_WORK(&expiry->work, expire_in_background);
}

/* Each batch queued the work again, and nothing adds batches any more. */
void slat_kvm_finish_expiry(struct kvm *kvm)
{
	flush_work(&slat_kvm_vm(kvm)->expiry.work);
}

/* Whoever froze an entry holds mmu_lock, and so is running. */
static void relax(void *kvm)
{
	cpu_relax();
}

const struct slat_host slat_kvm_table_host = {
	.size = sizeof(struct slat_host),
	.alloc_table = alloc_table,
	.free_table = free_table,
	.relax = relax,
};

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
	host->node_of = node_of;
}
