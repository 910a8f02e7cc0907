/* SPDX-License-Identifier: GPL-2.0-only */
/* The half of host.h that runs on a call's behalf: flushing, reporting and yielding. */
#include "call.h"
#include "scan.h"
#include "state.h"

#include "tree/detach.h"

void slat_kvm_trace_change(void *caller, uint64_t gpa, unsigned int level, uint64_t before,
			   uint64_t after)
{
	struct slat_kvm_call *call = caller;

	trace_kvm_tdp_mmu_spte_changed(kvm_mmu_page_as_id(call->root), gpa >> PAGE_SHIFT,
				       slat_kvm_level(level), before, after);
}

bool slat_kvm_pay_owed_flush(struct slat_kvm_call *call)
{
	if (!call->flush_owed)
		return false;
	kvm_flush_remote_tlbs(call->kvm);
	call->flush_owed = false;
	call->tables_unflushed = false;
	return true;
}

/* On x86 every flush takes the walk caches with it. */
static void flush(void *caller, const struct slat_flush *stale)
{
	struct slat_kvm_call *call = caller;

	if (!slat_kvm_pay_owed_flush(call))
		kvm_flush_remote_tlbs_range(call->kvm, stale->range.start.value >> PAGE_SHIFT,
					    stale->range.bytes >> PAGE_SHIFT);
}

static void report(void *caller, const struct slat_report *leaves)
{
	const struct slat_kvm_call *call = caller;
	const uint64_t *entries = leaves->entries;

	/* Linux hears of these pages when their leaves are removed. */
	if (call->harvested) {
		slat_kvm_log_harvested(call->harvested, leaves);
		return;
	}

	if (leaves->dirty && READ_ONCE(slat_kvm_vm(call->kvm)->ever_scanned))
		slat_kvm_log_removed(call->kvm, kvm_mmu_page_as_id(call->root), leaves);
	for (uint64_t left = leaves->dirty; left; left &= left - 1)
		kvm_set_pfn_dirty(spte_to_pfn(READ_ONCE(entries[slat_first_bit(left)])));
	for (uint64_t left = leaves->accessed; left; left &= left - 1)
		kvm_set_pfn_accessed(spte_to_pfn(READ_ONCE(entries[slat_first_bit(left)])));
}

/*
 * Not rwlock_needbreak(), which is always false under voluntary preemption. One queued writer
 * would then hold every fault up behind a long pass. A yield that needs a flush interrupts every
 * vCPU, so it comes only once for a batch of tables.
 */
static bool should_yield(void *caller)
{
	struct slat_kvm_call *call = caller;

	if (need_resched())
		return true;
	if (!rwlock_is_contended(&call->kvm->mmu_lock))
		return false;
	if (!call->flush_owed &&
	    (!slat_flush_is_pending(&call->worker) || slat_is_retired(call->worker.tree)))
		return true;
	return ++call->costly_offers % SLAT_BATCH_TABLES == 0;
}

void slat_kvm_unlock(struct slat_kvm_call *call)
{
	/* This cannot fail: a root keeps the VM's reference until it has been torn down. */
	if (!call->root_pinned)
		call->root_pinned = !WARN_ON_ONCE(!kvm_tdp_mmu_get_root(call->root));
	slat_kvm_pay_owed_flush(call);
	slat_kvm_publish_counts(call);

	rcu_read_unlock();
	if (call->shared)
		read_unlock(&call->kvm->mmu_lock);
	else
		write_unlock(&call->kvm->mmu_lock);
}

void slat_kvm_relock(struct slat_kvm_call *call)
{
	if (call->shared)
		read_lock(&call->kvm->mmu_lock);
	else
		write_lock(&call->kvm->mmu_lock);
	rcu_read_lock();
}

static void give_way(void *caller)
{
	slat_kvm_unlock(caller);
	cond_resched();
	slat_kvm_relock(caller);
}

void slat_kvm_provide_calls(struct slat_host *host)
{
	host->flush = flush;
	host->report = report;
	host->should_yield = should_yield;
	host->yield = give_way;
}
