/* SPDX-License-Identifier: GPL-2.0-only */
/* Splitting before a fault asks for it, which drops the lock whenever it needs more tables. */
#include "call.h"
#include "scan.h"
#include "state.h"

#include "x86.h"

static bool try_refill(struct slat_kvm_call *call, struct slat_range rest)
{
	struct slat_cache *cache = call->worker.cache;
	uint64_t huge_pages = rest.bytes / KVM_HPAGE_SIZE(PG_LEVEL_2M);
	size_t tables = slat_min(slat_max(huge_pages, 1), SLAT_KVM_MAX_REFILL);
	bool can_go_on;

	slat_kvm_unlock(call);
	slat_kvm_limit_expiring_tables(call->kvm);
	can_go_on = slat_cache_try_refill(cache, tables);
	slat_kvm_relock(call);
	return can_go_on;
}

static void trace_out_of_memory(const struct slat_tree *tree, struct slat_gpa gpa)
{
	struct slat_translation leaf;

	if (slat_lookup(tree, gpa, &leaf) == SLAT_OK)
		trace_kvm_mmu_split_huge_page(
			slat_round_down(&tree->format, gpa.value, leaf.level) >> PAGE_SHIFT,
			leaf.entry, slat_kvm_level(leaf.level), -ENOMEM);
}

/* False if memory ran out. Faults then split the rest. */
static bool split_root(struct slat_kvm_call *call, struct slat_range range, unsigned int level,
		       unsigned int flags)
{
	struct slat_cache cache;
	enum slat_result result;

	slat_kvm_init_cache(&cache);
	call->worker.cache = &cache;
	do
		result = slat_split(&call->worker, &range, level, flags);
	while (result == SLAT_NO_TABLES && try_refill(call, range));
	call->worker.cache = NULL;
	slat_cache_trim(&cache, 0);

	if (result == SLAT_NO_TABLES)
		trace_out_of_memory(call->worker.tree, range.start);
	else if (result != SLAT_RETIRED)
		slat_kvm_expect_ok(call, result);
	return result != SLAT_NO_TABLES;
}

void kvm_tdp_mmu_try_split_huge_pages(struct kvm *kvm, const struct kvm_memory_slot *slot,
				      gfn_t start, gfn_t end, int target_level, bool shared)
{
	unsigned int flags = slat_kvm_is_scanned(kvm, slot) ? SLAT_SPLIT_BY_DIRTY_BITS : 0;
	struct slat_kvm_call call;
	struct slat_range range;
	bool has_memory = true;

	slat_kvm_begin(&call, kvm, shared);
	while (slat_kvm_next_root(&call, slot->as_id, SLAT_KVM_LIVE_ROOTS))
		if (has_memory && slat_kvm_range(&call, start, end, &range))
			has_memory = split_root(&call, range, slat_kvm_engine_level(target_level),
						flags);
	slat_kvm_end(&call);
}

/* The vCPU is inside SRCU, so this log cannot have ended and another begun. */
void slat_kvm_split_ahead(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault)
{
	const struct kvm_memory_slot *slot = fault->slot;
	struct slat_range ahead;

	if (READ_ONCE(eager_page_split))
		return;

	rcu_read_lock();
	ahead = slat_ahead_of_sweep(slat_kvm_tree(slat_kvm_loaded_root(vcpu)),
				    SLAT_GPA(fault->gfn << PAGE_SHIFT), slat_kvm_slot_range(slot));
	rcu_read_unlock();
	if (!ahead.bytes)
		return;

	read_lock(&vcpu->kvm->mmu_lock);
	kvm_tdp_mmu_try_split_huge_pages(vcpu->kvm, slot, ahead.start.value >> PAGE_SHIFT,
					 (ahead.start.value + ahead.bytes) >> PAGE_SHIFT,
					 PG_LEVEL_4K, true);
	read_unlock(&vcpu->kvm->mmu_lock);
}
