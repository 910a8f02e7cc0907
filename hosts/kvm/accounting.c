/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's own records of each table: its header, the page counts, the NX list and tracepoints. */
#include "call.h"

#include "tree/marks.h"

void slat_kvm_describe_table(struct slat_table *table, union kvm_mmu_page_role role, u64 *parent)
{
	struct kvm_mmu_page *sp = slat_kvm_page(table);

	sp->tdp_mmu_page = true;
	sp->role = slat_kvm_role_at(role, table->level);
	sp->gfn = table->gpa >> PAGE_SHIFT;
	sp->ptep = (tdp_ptep_t)parent;
	sp->nx_huge_page_disallowed = slat_mark_of(table) != SLAT_UNMARKED;
	INIT_LIST_HEAD(&sp->possible_nx_huge_page_link);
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
}

/*
 * Linking and unlinking a table can reach this in either order. Whichever comes last leaves the
 * table off the list, because unlinking clears the flag for good.
 */
static void update_nx_list(struct kvm *kvm, struct slat_table *table, bool unlinked)
{
	struct kvm_mmu_page *sp = slat_kvm_page(table);

	if (!READ_ONCE(sp->nx_huge_page_disallowed))
		return;

	spin_lock(&kvm->arch.tdp_mmu_pages_lock);
	if (unlinked)
		sp->nx_huge_page_disallowed = false;
	if (sp->nx_huge_page_disallowed)
		track_possible_nx_huge_page(kvm, sp);
	else
		untrack_possible_nx_huge_page(kvm, sp);
	spin_unlock(&kvm->arch.tdp_mmu_pages_lock);
}

static void after_link(void *caller, struct slat_table *table, uint64_t replaced, bool linked)
{
	const struct slat_kvm_call *call = caller;

	if (is_shadow_present_pte(replaced))
		trace_kvm_mmu_split_huge_page(table->gpa >> PAGE_SHIFT, replaced,
					      slat_kvm_level(table->level + 1U),
					      linked ? 0 : -EBUSY);
	if (!linked)
		return;
	count_table(call->kvm, table, 1);
	update_nx_list(call->kvm, table, false);
}

static void unlinked(void *caller, struct slat_table *table)
{
	const struct slat_kvm_call *call = caller;

	trace_kvm_mmu_prepare_zap_page(slat_kvm_page(table));
	count_table(call->kvm, table, -1);
	update_nx_list(call->kvm, table, true);
}

/* NX recovery gives up on a table in a logged slot, and then never comes back to it. */
static bool still_for_fetch(struct slat_table *table)
{
	return READ_ONCE(slat_kvm_page(table)->nx_huge_page_disallowed);
}

/* Runs in an RCU callback. The VM is still there: its destruction waits for those. */
static void late_leaves(void *kvm, int64_t count)
{
	kvm_update_page_stats(kvm, PG_LEVEL_4K, (int)-count);
}

const struct slat_observer slat_kvm_observer = {
	.before_link = before_link,
	.after_link = after_link,
	.unlinked = unlinked,
	.still_for_fetch = still_for_fetch,
	.late_leaves = late_leaves,
};
