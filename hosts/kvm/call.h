/* SPDX-License-Identifier: GPL-2.0-only */
/* One call from KVM into the engine. It holds an RCU read-side section, and mostly mmu_lock. */
#ifndef SLAT_KVM_CALL_H
#define SLAT_KVM_CALL_H

#include "table.h"

#include "mmutrace.h"

#include "tree/flush.h"

#define SLAT_KVM_ANY_ADDRESS_SPACE (-1)

struct slat_kvm_call {
	struct slat_worker worker;
	struct kvm *kvm;
	struct kvm_mmu_page *root;
	/* Whether the call holds a reference to root. It takes one only to drop the lock. */
	bool root_pinned;
	/* mmu_lock is held for reading. */
	bool shared;
	/* A flush of the whole VM is due before the lock is dropped. KVM does it if we do not. */
	bool flush_owed;
	/* That flush is for tables too, so it must come before the read-side section ends. */
	bool tables_unflushed;
	/* The slot that the call is harvesting, or NULL. */
	const struct kvm_memory_slot *harvested;
	/* Offers to yield that found the lock wanted, but a flush pending. */
	unsigned int costly_offers;
};

enum slat_kvm_roots {
	SLAT_KVM_LIVE_ROOTS,
	/* Retired roots may still map pages, until they are torn down. */
	SLAT_KVM_ALL_ROOTS,
};

slat_watcher slat_kvm_trace_change;

/* Fills in the callbacks that run on a call's behalf. */
void slat_kvm_provide_calls(struct slat_host *host);

/* Returns whether a flush was owed. */
bool slat_kvm_pay_owed_flush(struct slat_kvm_call *call);

/* Drops the lock and the read-side section, and takes them again. The root stays. */
void slat_kvm_unlock(struct slat_kvm_call *call);
void slat_kvm_relock(struct slat_kvm_call *call);

/* Moves the call on to the next root of that kind. False after the last, and starts over. */
bool slat_kvm_next_root(struct slat_kvm_call *call, int as_id, enum slat_kvm_roots which);

/* Exclusive. Unmaps [@start, @end) from those roots. The flush is left to the end of the call. */
void slat_kvm_unmap_in_roots(struct slat_kvm_call *call, int as_id, enum slat_kvm_roots which,
			     gfn_t start, gfn_t end, bool may_block);

/* Such a call must not yield. */
static inline void slat_kvm_begin_lockless(struct slat_kvm_call *call, struct kvm *kvm)
{
	/* Field by field, because a string instruction takes longer than a short call's work. */
	call->worker.tree = NULL;
	call->worker.cache = NULL;
	call->worker.caller = call;
	call->worker.watcher =
		trace_kvm_tdp_mmu_spte_changed_enabled() ? slat_kvm_trace_change : NULL;
	call->worker.counts = (struct slat_tree_counts){ .tables = 0 };
	call->worker.flush.end = 0;
	call->worker.detached = (struct slat_batch){ .count = 0 };
	call->worker.drained.first = NULL;
	call->kvm = kvm;
	call->root = NULL;
	call->root_pinned = false;
	call->flush_owed = false;
	call->tables_unflushed = false;
	call->harvested = NULL;
	call->costly_offers = 0;
	rcu_read_lock();
}

static inline void slat_kvm_begin(struct slat_kvm_call *call, struct kvm *kvm, bool shared)
{
	if (shared)
		lockdep_assert_held_read(&kvm->mmu_lock);
	else
		lockdep_assert_held_write(&kvm->mmu_lock);
	slat_kvm_begin_lockless(call, kvm);
	call->shared = shared;
}

static inline void slat_kvm_enter_root(struct slat_kvm_call *call, struct kvm_mmu_page *root)
{
	call->root = root;
	call->worker.tree = slat_kvm_tree(root);
}

static inline void slat_kvm_publish_counts(struct slat_kvm_call *call)
{
	for (unsigned int level = 0; level < KVM_NR_PAGE_SIZES; level++) {
		int64_t *count = &call->worker.counts.leaves[level];

		/* Not kvm_update_page_stats(), whose int is too small for a guest of 8 TiB. */
		if (*count)
			atomic64_add(*count, &call->kvm->stat.pages[level]);
		*count = 0;
	}
}

/* Returns whether KVM must flush. */
static inline bool slat_kvm_end(struct slat_kvm_call *call)
{
	if (call->tables_unflushed)
		slat_kvm_pay_owed_flush(call);
	slat_kvm_publish_counts(call);
	rcu_read_unlock();
	return call->flush_owed;
}

static inline struct slat_range slat_kvm_slot_range(const struct kvm_memory_slot *slot)
{
	return SLAT_RANGE(slot->base_gfn << PAGE_SHIFT, slot->npages << PAGE_SHIFT);
}

/* The part of [@start, @end) that the call's root can map. False if there is none. */
static inline bool slat_kvm_range(const struct slat_kvm_call *call, gfn_t start, gfn_t end,
				  struct slat_range *range)
{
	end = slat_min(end, slat_kvm_gfn_limit(call->worker.tree));
	*range = SLAT_RANGE(start << PAGE_SHIFT, (end - start) << PAGE_SHIFT);
	return start < end;
}

/* Moves on to the next live root that maps some of @slot, which is then @range. */
static inline bool slat_kvm_next_in_slot(struct slat_kvm_call *call,
					 const struct kvm_memory_slot *slot,
					 struct slat_range *range)
{
	while (slat_kvm_next_root(call, slot->as_id, SLAT_KVM_LIVE_ROOTS))
		if (slat_kvm_range(call, slot->base_gfn, slot->base_gfn + slot->npages, range))
			return true;
	return false;
}

/* Whether an invalidation may overlap the block of @level around @gfn. */
static inline bool slat_kvm_is_being_invalidated(const struct kvm *kvm, gfn_t gfn, int level)
{
	gfn_t start = gfn_round_for_level(gfn, level);

	return kvm->mmu_invalidate_in_progress && start < kvm->mmu_invalidate_range_end &&
	       start + KVM_PAGES_PER_HPAGE(level) > kvm->mmu_invalidate_range_start;
}

/* The engine refusing KVM's arguments means that a page stays mapped, so the VM must stop. */
static inline void slat_kvm_expect_ok(struct slat_kvm_call *call, enum slat_result result)
{
	KVM_BUG_ON(result != SLAT_OK, call->kvm);
}

#endif
