/* SPDX-License-Identifier: GPL-2.0-only */
/* When dirty logging stops, huge pages come back in place, where KVM would have dropped them. */
#include "merge.h"

#include "call.h"

#include "tree/marks.h"

struct merge_call {
	struct slat_kvm_call call;
	/* Stable, and not logged: the caller holds slots_lock. */
	const struct kvm_memory_slot *slot;
	/* The first and the last block whose upper table was kept for the tables below it. */
	gfn_t first_kept;
	gfn_t last_kept;
};

/*
 * The read lock keeps out new invalidations and new write tracking, so the host's level holds until
 * the table is replaced. That level also covers the slot's alignment and the pages that KVM tracks.
 * A leaf that is still there has survived every invalidation, so it tells the host page truly.
 */
enum slat_merge_verdict slat_kvm_judge_block(struct kvm *kvm, const struct kvm_memory_slot *slot,
					     gfn_t gfn, int level)
{
	if (kvm_mmu_max_mapping_level(kvm, slot, gfn, level) < level)
		return SLAT_MERGE_KEEP;
	/* Only a fault learns how large a page of private memory is. */
	if (kvm_slot_can_be_private(slot) || slat_kvm_is_being_invalidated(kvm, gfn, level))
		return SLAT_MERGE_DROP;
	return SLAT_MERGE_FILL_OR_DROP;
}

/* The table that a 1 GiB leaf at @gfn would replace, or NULL. */
static struct slat_table *upper_table(const struct slat_tree *tree, gfn_t gfn)
{
	const struct slat_place place =
		slat_descend(tree, gfn << PAGE_SHIFT, slat_kvm_engine_level(PG_LEVEL_1G));

	if (!slat_is_table(&tree->format, place.entry, place.level))
		return NULL;
	return slat_table_below(tree, place.entry);
}

static bool has_subtree(const struct slat_tree *tree, const struct slat_table *table)
{
	for (unsigned int i = 0; table && i < SPTE_ENT_PER_PAGE; i++)
		if (slat_is_table(&tree->format, slat_read(&table->entries[i]), table->level))
			return true;
	return false;
}

/*
 * Last-level tables have had their turn, but vCPUs have run since, and under the NX rule every
 * fetch makes a new one. Dropping the table above them would read up to 512 without a yield.
 */
static enum slat_merge_verdict judge(void *caller, struct slat_gpa start, unsigned int engine_level)
{
	struct merge_call *merge = container_of(caller, struct merge_call, call);
	const struct slat_tree *tree = merge->call.worker.tree;
	const int level = slat_kvm_level(engine_level);
	const gfn_t gfn = start.value >> PAGE_SHIFT;
	const enum slat_merge_verdict verdict =
		slat_kvm_judge_block(merge->call.kvm, merge->slot, gfn, level);

	if (verdict == SLAT_MERGE_KEEP || level == PG_LEVEL_2M ||
	    !has_subtree(tree, upper_table(tree, gfn)))
		return verdict;
	merge->first_kept = slat_min(merge->first_kept, gfn);
	merge->last_kept = gfn;
	return SLAT_MERGE_LATER;
}

static void change_lock(struct slat_kvm_call *call, bool shared)
{
	slat_kvm_unlock(call);
	call->shared = shared;
	slat_kvm_relock(call);
}

/*
 * Marks the kept tables as if the fetches had made them too, as on stock they would have. Recovery
 * then brings each 1 GiB page back, after the tables below it. A table that is already linked can
 * only be marked under the write lock, which keeps others from unlinking it meanwhile.
 */
static void leave_to_nx_recovery(struct merge_call *merge)
{
	struct slat_kvm_call *call = &merge->call;
	struct slat_tree *tree = call->worker.tree;

	change_lock(call, false);
	for (gfn_t gfn = merge->first_kept; gfn <= merge->last_kept && !slat_is_retired(tree);
	     gfn += KVM_PAGES_PER_HPAGE(PG_LEVEL_1G)) {
		struct slat_table *table = upper_table(tree, gfn);

		if (!table || slat_mark_of(table) != SLAT_UNMARKED ||
		    slat_kvm_judge_block(call->kvm, merge->slot, gfn, PG_LEVEL_1G) ==
			    SLAT_MERGE_KEEP)
			continue;
		table->mark = SLAT_MARK_PENDING;
		slat_list_marked(tree, table);
	}
	change_lock(call, true);
}

void kvm_tdp_mmu_zap_collapsible_sptes(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	struct merge_call merge;
	struct slat_range range;

	merge.slot = slot;
	slat_kvm_begin(&merge.call, kvm, true);
	while (slat_kvm_next_in_slot(&merge.call, slot, &range)) {
		enum slat_result result;

		merge.first_kept = ~(gfn_t)0;
		merge.last_kept = 0;
		result = slat_merge(&merge.call.worker, range, judge, 0);
		if (result != SLAT_RETIRED)
			slat_kvm_expect_ok(&merge.call, result);
		if (merge.first_kept <= merge.last_kept && is_nx_huge_page_enabled(kvm))
			leave_to_nx_recovery(&merge);
	}
	slat_kvm_end(&merge.call);
}
