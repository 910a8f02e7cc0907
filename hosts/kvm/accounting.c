/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's own records of each table: its header, the statistics and tracepoints. */
#include "call.h"
#include "state.h"

void slat_kvm_describe_table(struct slat_table *table, union kvm_mmu_page_role role, u64 *parent)
{
	struct kvm_mmu_page *sp = slat_kvm_page(table);

	sp->tdp_mmu_page = true;
	sp->role = slat_kvm_role_at(role, table->level);
	sp->gfn = table->gpa >> PAGE_SHIFT;
	sp->ptep = (tdp_ptep_t)parent;
	trace_kvm_mmu_get_page(sp, true);
}

static void before_link(void *caller, struct slat_table *table, uint64_t *slot)
{
	const struct slat_kvm_call *call = caller;

	slat_kvm_describe_table(table, call->root->role, slot);
}

static void count_table(struct kvm *kvm, struct slat_table *table, int change)
{
	kvm_account_pgtable_pages(table->entries, change);
	atomic64_add(change, &kvm->arch.tdp_mmu_pages);
	slat_kvm_count_placement(kvm, table, change);
}

static void after_link(void *caller, struct slat_table *table, uint64_t replaced, bool linked)
{
	const struct slat_kvm_call *call = caller;

	if (is_shadow_present_pte(replaced))
		trace_kvm_mmu_split_huge_page(table->gpa >> PAGE_SHIFT, replaced,
					      slat_kvm_level(table->level + 1U),
					      linked ? 0 : -EBUSY);
	if (linked)
		count_table(call->kvm, table, 1);
}

static void unlinked(void *caller, struct slat_table *table)
{
	const struct slat_kvm_call *call = caller;

	trace_kvm_mmu_prepare_zap_page(slat_kvm_page(table));
	count_table(call->kvm, table, -1);
}

/*
 * Atomic, because each tree's list has a lock of its own. The shadow MMU's plain updates hold
 * mmu_lock for writing, and this holds it in some mode.
 */
static void count_marked(void *context, int change)
{
	struct kvm *kvm = context;

	__atomic_fetch_add(&kvm->stat.nx_lpage_splits, (u64)change, __ATOMIC_RELAXED);
}

/* Runs after a grace period. The VM is still there: its destruction waits for that. */
static void late_leaves(void *kvm, int64_t count)
{
	kvm_update_page_stats(kvm, PG_LEVEL_4K, (int)-count);
}

const struct slat_observer slat_kvm_observer = {
	.before_link = before_link,
	.after_link = after_link,
	.unlinked = unlinked,
	.count_marked = count_marked,
	.late_leaves = late_leaves,
};
