/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What slat keeps for each VM and vCPU. KVM's structs are fixed by the kernel's headers, so this
 * lies behind the vendor's struct, in the same allocation. It starts as zeros.
 */
#ifndef SLAT_KVM_STATE_H
#define SLAT_KVM_STATE_H

#include "table.h"

#include "pool/shrinker.h"

/* From kvm_tdp_mmu_map(), to slat_kvm_fault_with_tables() alone. No RET_PF_ has this value. */
#define SLAT_KVM_PF_NO_TABLES INT_MAX
/* Likewise: a write is fixed, and split a huge leaf in a scanned slot. */
#define SLAT_KVM_PF_SPLIT (INT_MAX - 1)

/* The most tables that are allocated at once, for one node. */
#define SLAT_KVM_MAX_REFILL 32U

/* Batches of tables that await a grace period, oldest first. See memory.c. */
struct slat_kvm_expiry {
	spinlock_t lock;
	struct list_head batches;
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
	/* Set before such a slot is published. Until then, removing a leaf looks no slot up. */
	bool ever_scanned;

	struct slat_kvm_expiry expiry ____cacheline_aligned;

	/* Linked tables: those that are not on their memory's node, and all by where they are. */
	atomic64_t remote_tables;
	atomic64_t tables_on_node[];
};

extern unsigned int slat_kvm_cache_offset;

static inline size_t slat_kvm_vm_offset(void)
{
	return ALIGN(kvm_x86_ops.vm_size, __alignof__(struct slat_kvm_vm));
}

static inline struct slat_kvm_vm *slat_kvm_vm(struct kvm *kvm)
{
	return (struct slat_kvm_vm *)((char *)kvm + slat_kvm_vm_offset());
}

static inline struct slat_cache *slat_kvm_cache(struct kvm_vcpu *vcpu)
{
	return (struct slat_cache *)((char *)vcpu + slat_kvm_cache_offset);
}

static inline void slat_kvm_init_cache(struct slat_cache *cache)
{
	*cache = (struct slat_cache){ .host = &slat_kvm_table_host, .table_bytes = PAGE_SIZE };
}

static inline void slat_kvm_count_placement(struct kvm *kvm, const struct slat_table *table,
					    int change)
{
	atomic64_add(change, &slat_kvm_vm(kvm)->tables_on_node[table->node]);
	if (table->remote)
		atomic64_add(change, &slat_kvm_vm(kvm)->remote_tables);
}

/* Unlocked, after SLAT_KVM_PF_SPLIT. Splits what a vCPU that sweeps memory will write next. */
void slat_kvm_split_ahead(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault);

void slat_kvm_init_expiry(struct kvm *kvm);
/* Returns once every table that the VM has given up is freed. */
void slat_kvm_finish_expiry(struct kvm *kvm);

/* Unlocked, before allocating tables. If too many await a grace period, frees some of them. */
void slat_kvm_limit_expiring_tables(struct kvm *kvm);

/*
 * Whether a vCPU has had to wait for a grace period in the last second. The guest is then refilling
 * what the host unmaps, and invalidations keep their emptied tables, as stock KVM always does. That
 * makes the wait rare: it interrupts every busy CPU, or takes milliseconds with rcu_normal=1.
 */
static inline bool slat_kvm_is_refilling(struct kvm *kvm)
{
	return get_jiffies_64() < READ_ONCE(slat_kvm_vm(kvm)->expiry.refilling_until);
}

/* The cached tables of all the VM's vCPUs. May sleep. */
size_t slat_kvm_cached_tables(struct kvm *kvm);

#endif
