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
 *
 * The rest is freed in the background, one or two of these periods later. Any sooner, and that
 * would take them from a vCPU that is refilling: the charge would then sit in another CPU's cache,
 * where the vCPU's cgroup cannot use it.
 */
#define EXPIRY_PERIOD (HZ / 20)

static_assert(sizeof(struct rcu_gp_oldstate) <= sizeof_field(struct slat_table, host_data));

/* Its first table stands for a batch. KVM's own list of NX pages never holds one of slat's. */
#define expiry_link possible_nx_huge_page_link

static struct rcu_gp_oldstate *rcu_state_of(struct kvm_mmu_page *batch)
{
	return (struct rcu_gp_oldstate *)slat_kvm_table(batch)->host_data;
}

static u64 count_tables(const struct slat_table *batch)
{
	u64 tables = 0;

	for (; batch; batch = batch->next)
		tables++;
	return tables;
}

static void after_grace_period(void *kvm, struct slat_table *batch)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;
	struct kvm_mmu_page *sp = slat_kvm_page(batch);
	const u64 tables = count_tables(batch);

	get_state_synchronize_rcu_full(rcu_state_of(sp));
	spin_lock(&expiry->lock);
	list_add_tail(&sp->expiry_link, &expiry->batches);
	WRITE_ONCE(expiry->queued, expiry->queued + tables);
	spin_unlock(&expiry->lock);
	queue_delayed_work(system_unbound_wq, &expiry->work, EXPIRY_PERIOD);
}

/*
 * Frees the oldest batch, or else waits for its grace period. It stays in the queue meanwhile, so
 * that a vCPU never waits behind a slower thread. Returns how many tables it freed.
 */
static u64 free_oldest_or_wait(struct slat_kvm_expiry *expiry,
			       void (*wait)(struct rcu_gp_oldstate *state))
{
	struct rcu_gp_oldstate state;
	struct kvm_mmu_page *sp;
	u64 tables = 0;

	spin_lock(&expiry->lock);
	sp = list_first_entry_or_null(&expiry->batches, struct kvm_mmu_page, expiry_link);
	if (sp)
		state = *rcu_state_of(sp);
	if (sp && poll_state_synchronize_rcu_full(&state)) {
		list_del(&sp->expiry_link);
		tables = count_tables(slat_kvm_table(sp));
		WRITE_ONCE(expiry->freed, expiry->freed + tables);
	}
	spin_unlock(&expiry->lock);

	if (tables)
		slat_tables_expired(slat_kvm_table(sp));
	else if (sp)
		wait(&state);
	return tables;
}

static void free_through(struct slat_kvm_expiry *expiry, u64 total)
{
	while (READ_ONCE(expiry->freed) < total) {
		free_oldest_or_wait(expiry, cond_synchronize_rcu_full);
		cond_resched();
	}
}

static void expire_in_background(struct work_struct *work)
{
	struct slat_kvm_expiry *expiry = container_of(work, struct slat_kvm_expiry, work.work);

	free_through(expiry, expiry->overdue);
	expiry->overdue = READ_ONCE(expiry->queued);
	if (READ_ONCE(expiry->freed) < expiry->overdue)
		queue_delayed_work(system_unbound_wq, &expiry->work, EXPIRY_PERIOD);
}

static bool has_too_many(const struct slat_kvm_expiry *expiry)
{
	return READ_ONCE(expiry->queued) > READ_ONCE(expiry->freed) + SLAT_MAX_EXPIRING_TABLES;
}

/*
 * Frees about as many as the caller can allocate, so a vCPU never pays for a whole large unmap. If
 * it has to wait, one expedited grace period covers all that is queued by then.
 */
void slat_kvm_limit_expiring_tables(struct kvm *kvm)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;
	u64 freed = 0;

	while (freed < SLAT_KVM_MAX_REFILL && has_too_many(expiry)) {
		const u64 tables = free_oldest_or_wait(expiry, cond_synchronize_rcu_expedited_full);

		if (!tables)
			WRITE_ONCE(expiry->refilling_until, get_jiffies_64() + HZ);
		freed += tables;
	}
}

void slat_kvm_init_expiry(struct kvm *kvm)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;

	spin_lock_init(&expiry->lock);
	INIT_LIST_HEAD(&expiry->batches);
	INIT_DELAYED_WORK(&expiry->work, expire_in_background);
}

void slat_kvm_finish_expiry(struct kvm *kvm)
{
	struct slat_kvm_expiry *expiry = &slat_kvm_vm(kvm)->expiry;

	cancel_delayed_work_sync(&expiry->work);
	free_through(expiry, expiry->queued);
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
