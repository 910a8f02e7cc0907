/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What slat keeps for each VM and vCPU. KVM's structs are fixed by the kernel's headers, so this
 * lies behind the vendor's struct, in the same allocation. It starts as zeros.
 */
#ifndef SLAT_KVM_COMMON_VM_H
#define SLAT_KVM_COMMON_VM_H

#include "arch.h"

/* The most tables that are allocated at once, for one node. */
#define SLAT_KVM_MAX_REFILL 32U

/* Batches of tables that await an RCU grace period, oldest first. See memory.c. */
struct slat_kvm_expiry {
	spinlock_t lock;
	struct slat_table *oldest;
	struct slat_table *newest;
	/* Running totals of tables: ever queued, taken to be freed, and queued a period ago. */
	u64 queued;
	u64 freed;
	u64 overdue;
	struct delayed_work work;
	/* In jiffies. See slat_kvm_is_refilling(). */
	u64 refilling_until;
};

struct slat_kvm_vm {
	struct slat_cache_group caches;
	/* Set before such a memslot is published. Until then, a zap looks no memslot up. */
	bool ever_scanned;

	/* One serves all logs, so that a flush for any lets the tables of all go idle. */
	struct slat_log_clock log_clock ____cacheline_aligned;
	/* Counted up under mmu_lock. While there is none, a zap looks at no vCPU. */
	atomic_t open_windows;
	/* Where the next reset of the rings looks for a memslot to merge in. */
	gfn_t next_ring_gfn;

	struct slat_kvm_expiry expiry ____cacheline_aligned;

	/* Linked tables below the roots: those off their memory's node, and all by their node. */
	atomic64_t remote_tables;
	atomic64_t tables_on_node[];
};

extern unsigned int slat_kvm_vcpu_offset;

static inline size_t slat_kvm_vm_offset(void)
{
	return ALIGN(slat_kvm_arch_vm_bytes(), __alignof__(struct slat_kvm_vm));
}

static inline struct slat_kvm_vm *slat_kvm_vm(struct kvm *kvm)
{
	return (struct slat_kvm_vm *)((char *)kvm + slat_kvm_vm_offset());
}

/* See ring.c. */
struct slat_kvm_ring {
	struct slat_window window;
	/* The window's memslot, and its first page there. They change under the read lock. */
	int as_id;
	int slot_id;
	gfn_t offset;
	unsigned int exits_left;
	struct slat_ahead_backoff backoff;
};

struct slat_kvm_vcpu {
	/* The root of the vCPU's last fault, its tree, and the table that the fault was in. */
	hpa_t root;
	struct slat_tree *tree;
	struct slat_recent_table recent;
	/* The SPTE of an ordinary page in that root, less its pfn and memory type; or 0. */
	u64 ordinary_spte;
	/* Base pages that it has mapped, and that KVM's pages_4k lacks. Only the vCPU writes it. */
	u64 small_leaves;

	struct slat_cache cache;
	struct slat_ahead_backoff ahead_backoff;
	struct slat_kvm_ring ring;
};

static inline struct slat_kvm_vcpu *slat_kvm_vcpu(struct kvm_vcpu *vcpu)
{
	return (struct slat_kvm_vcpu *)((char *)vcpu + slat_kvm_vcpu_offset);
}

static inline void slat_kvm_count_table(struct kvm *kvm, const struct slat_table *table, int change)
{
	kvm_account_pgtable_pages(table->entries, change);
	atomic64_add(change, &slat_kvm_vm(kvm)->tables_on_node[table->node]);
	if (table->remote)
		atomic64_add(change, &slat_kvm_vm(kvm)->remote_tables);
}

/* The cached tables of all the VM's vCPUs. May sleep. */
size_t slat_kvm_cached_tables(struct kvm *kvm);

/* memory.c */

/* Fills in the callbacks of host.h for memory, but for those that need a table's header. */
void slat_kvm_provide_memory(struct kvm *kvm, struct slat_host *host);

/* A page for a table, near @node if that is not SLAT_NO_NODE. It is not cleared. */
struct page *slat_kvm_alloc_table_page(int node);

/* Keeps @tables for each node in @cache. */
struct slat_supply slat_kvm_supply(struct kvm *kvm, struct slat_cache *cache, size_t tables);

void slat_kvm_init_expiry(struct kvm *kvm);
/* Returns once every table that the VM has given up is freed. */
void slat_kvm_finish_expiry(struct kvm *kvm);

/*
 * Whether a vCPU has had to wait for a grace period in the last second. The guest is then refilling
 * what the host unmaps, and invalidations keep their emptied tables, as stock KVM always does. That
 * makes the wait rare: it interrupts every busy CPU, or takes milliseconds with rcu_normal=1.
 */
static inline bool slat_kvm_is_refilling(struct kvm *kvm)
{
	return get_jiffies_64() < READ_ONCE(slat_kvm_vm(kvm)->expiry.refilling_until);
}

#endif
