/* SPDX-License-Identifier: GPL-2.0-only */
/* Faults: make_spte() makes the leaf, and the engine finds its place. */
#include "call.h"
#include "fill.h"
#include "scan.h"
#include "state.h"
#include "walk.h"

#include "tree/fault.h"

/* Pre-faulting asks for no access, so any leaf satisfies it and none is made older. */
static unsigned int access_of(const struct kvm_page_fault *fault)
{
	unsigned int access = (fault->write ? SLAT_WRITE : 0) | (fault->exec ? SLAT_EXECUTE : 0);

	return access || fault->prefetch ? access : SLAT_READ;
}

static gfn_t goal_gfn(const struct kvm_page_fault *fault)
{
	return gfn_round_for_level(fault->gfn, fault->goal_level);
}

/* KVM keeps fault->pfn rounded down to the goal level. */
static kvm_pfn_t exact_pfn(const struct kvm_page_fault *fault)
{
	return fault->pfn + (fault->gfn - goal_gfn(fault));
}

/* Pre-faulting steps on by the goal level, so it must be that of the leaf in the end. */
static void set_goal_level(struct kvm_page_fault *fault, int level)
{
	kvm_pfn_t pfn = exact_pfn(fault);

	fault->goal_level = (u8)level;
	fault->pfn = pfn - (fault->gfn - goal_gfn(fault));
}

static struct slat_request request_for(const struct kvm *kvm, const struct kvm_page_fault *fault)
{
	return (struct slat_request){
		.gpa = fault->gfn << PAGE_SHIFT,
		.hpa = fault->slot ? exact_pfn(fault) << PAGE_SHIFT : SLAT_NO_PAGE,
		.access = access_of(fault),
		.level = slat_kvm_engine_level(fault->goal_level),
		.denied_level =
			fault->huge_page_disallowed ? slat_kvm_engine_level(fault->req_level) : 0,
		.by_dirty_bits = fault->slot && slat_kvm_is_scanned(kvm, fault->slot),
	};
}

static int install_mmio_marker(struct slat_kvm_call *call, struct kvm_vcpu *vcpu, gfn_t gfn,
			       const struct slat_place *place)
{
	u64 marker = make_mmio_spte(vcpu, gfn, ACC_ALL);

	if (marker != place->entry && !slat_try_install(&call->worker, place, marker))
		return RET_PF_RETRY;
	vcpu->stat.pf_mmio_spte_created++;
	trace_mark_mmio_spte(place->slot, gfn, marker);
	return RET_PF_EMULATE;
}

/*
 * The leaf for a fault's goal level, and the fault's outcome once it is installed. A race that is
 * lost after this goes back to the guest: make_spte() logs the page, and a dirty ring has room for
 * only so many entries a fault.
 */
SLAT_INLINE int make_leaf(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault, u64 old,
			  u64 *leaf)
{
	struct kvm_mmu_page *role = slat_kvm_leaf_role(slat_kvm_tree(slat_kvm_loaded_root(vcpu)),
						       slat_kvm_engine_level(fault->goal_level));
	bool tracked = make_spte(vcpu, role, fault->slot, ACC_ALL, goal_gfn(fault), fault->pfn, old,
				 fault->prefetch, true, fault->map_writable, leaf);

	/* There make_spte() has logged nothing, and the dirty bit must tell the truth. */
	if (unlikely(slat_kvm_is_scanned(vcpu->kvm, fault->slot))) {
		if (!fault->write)
			*leaf &= ~shadow_dirty_mask;
		*leaf |= old & shadow_dirty_mask;
	}

	if (unlikely(tracked && fault->write))
		return RET_PF_WRITE_PROTECTED;
	return *leaf == old ? RET_PF_SPURIOUS : RET_PF_FIXED;
}

static int install_leaf(struct slat_kvm_call *call, struct kvm_vcpu *vcpu,
			const struct kvm_page_fault *fault, const struct slat_place *place)
{
	/* make_spte() would take an MMIO marker of EPT's for a writable leaf. */
	u64 old = is_shadow_present_pte(place->entry) ? place->entry : SHADOW_NONPRESENT_VALUE;
	u64 leaf;
	int outcome = make_leaf(vcpu, fault, old, &leaf);

	if (leaf != old && !slat_try_install(&call->worker, place, leaf))
		return RET_PF_RETRY;
	trace_kvm_mmu_set_spte(fault->goal_level, goal_gfn(fault), place->slot);
	if (!is_shadow_present_pte(old))
		slat_kvm_fill_around(vcpu, fault, leaf);
	return outcome;
}

static int map_in_call(struct slat_kvm_call *call, struct kvm_vcpu *vcpu,
		       struct kvm_page_fault *fault)
{
	const struct slat_request request = request_for(call->kvm, fault);
	struct slat_place place;
	enum slat_result result = slat_clear_the_way(&call->worker, &request, &place);

	if (result == SLAT_NO_TABLES)
		return SLAT_KVM_PF_NO_TABLES;
	/*
	 * A fault that saw no slot can meet the leaf of one that was added since. With a slot,
	 * another page there means that an invalidation was missed.
	 */
	if (KVM_BUG_ON(result == SLAT_OCCUPIED && fault->slot, call->kvm))
		return -EIO;
	if (result != SLAT_OK && result != SLAT_SPURIOUS)
		return RET_PF_RETRY;
	if (!fault->slot)
		return install_mmio_marker(call, vcpu, fault->gfn, &place);

	set_goal_level(fault, slat_kvm_level(place.level));
	if (result == SLAT_OK)
		return install_leaf(call, vcpu, fault, &place);
	if (!call->worker.counts.tables)
		return RET_PF_SPURIOUS;
	/* The split alone serves a fetch under the NX rule, and a write that its dirty bit logs. */
	return fault->write && request.by_dirty_bits ? SLAT_KVM_PF_SPLIT : RET_PF_FIXED;
}

static noinline int map_any(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	struct slat_kvm_call call;
	int outcome;

	slat_kvm_begin(&call, vcpu->kvm, true);
	slat_kvm_enter_root(&call, slat_kvm_loaded_root(vcpu));
	call.worker.cache = slat_kvm_cache(vcpu);
	outcome = map_in_call(&call, vcpu, fault);
	slat_kvm_end(&call);
	return outcome;
}

/* The common fault displaces nothing, so it has nothing to flush or report and needs no call. */
static int map_into_empty(struct kvm_vcpu *vcpu, const struct kvm_page_fault *fault, u64 *slot)
{
	uint64_t empty = SHADOW_NONPRESENT_VALUE;
	u64 leaf;
	int outcome = make_leaf(vcpu, fault, empty, &leaf);

	if (unlikely(!slat_try_swap(slot, &empty, leaf)))
		return RET_PF_RETRY;
	kvm_update_page_stats(vcpu->kvm, fault->goal_level, 1);
	trace_kvm_tdp_mmu_spte_changed(kvm_mmu_role_as_id(vcpu->arch.mmu->root_role),
				       goal_gfn(fault), fault->goal_level, SHADOW_NONPRESENT_VALUE,
				       leaf);
	trace_kvm_mmu_set_spte(fault->goal_level, goal_gfn(fault), slot);
	if (fault->goal_level < fault->max_level)
		slat_kvm_fill_around(vcpu, fault, leaf);
	return outcome;
}

/* KVM has checked, under the read lock, that the root is not retired. */
int kvm_tdp_mmu_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	struct slat_place place;
	unsigned int level;
	int outcome;

	kvm_mmu_hugepage_adjust(vcpu, fault);
	/* The cache is held only while a fault is being repeated. */
	if (trace_kvm_mmu_spte_requested_enabled() && !slat_cache_is_held(slat_kvm_cache(vcpu)))
		trace_kvm_mmu_spte_requested(fault);

	/* No entry can map it. One that stood for a lower address would escape invalidation. */
	if (unlikely(slat_kvm_is_beyond_root(vcpu, fault->gfn)))
		return RET_PF_EMULATE;

	rcu_read_lock();
	level = slat_kvm_engine_level(fault->goal_level);
	place = slat_kvm_descend(vcpu, fault->gfn, level);
	if (likely(place.level == level && place.entry == SHADOW_NONPRESENT_VALUE && fault->slot))
		outcome = map_into_empty(vcpu, fault, place.slot);
	else
		outcome = map_any(vcpu, fault);
	rcu_read_unlock();
	return outcome;
}
