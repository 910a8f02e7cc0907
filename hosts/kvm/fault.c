/* SPDX-License-Identifier: GPL-2.0-only */
/* Faults, and the lockless walks of KVM's own fast paths. */
#include "call.h"

#include "pool/cache.h"
#include "tree/fault.h"

static struct kvm_mmu_page *loaded_root(struct kvm_vcpu *vcpu)
{
	return to_shadow_page(vcpu->arch.mmu->root.hpa);
}

/* Pre-faulting asks for no access, so any leaf satisfies it and none is made older. */
static unsigned int access_of(const struct kvm_page_fault *fault)
{
	unsigned int access = (fault->write ? SLAT_WRITE : 0) | (fault->exec ? SLAT_EXECUTE : 0);

	return access || fault->prefetch ? access : SLAT_READ;
}

static struct slat_request request_for(const struct kvm_page_fault *fault)
{
	/* KVM has rounded the pfn down to the goal level. */
	kvm_pfn_t pfn =
		fault->pfn | (fault->gfn - gfn_round_for_level(fault->gfn, fault->goal_level));

	return (struct slat_request){
		.gpa = fault->gfn << PAGE_SHIFT,
		.hpa = fault->slot ? pfn << PAGE_SHIFT : SLAT_NO_PAGE,
		.access = access_of(fault),
		.level = slat_kvm_engine_level(fault->goal_level),
		.level_without_nx = slat_kvm_engine_level(fault->req_level),
	};
}

/* Feeds the engine from KVM's caches a table at a time, so that none is taken in vain. */
static noinline enum slat_result find_place_with_tables(struct slat_kvm_call *call,
							struct kvm_vcpu *vcpu,
							const struct slat_request *request,
							struct slat_place *place)
{
	struct slat_cache cache = { .host = &call->worker.tree->host, .table_bytes = PAGE_SIZE };
	struct slat_table *table;
	enum slat_result result;

	call->worker.cache = &cache;
	while ((result = slat_clear_the_way(&call->worker, request, place)) == SLAT_NO_TABLES &&
	       (table = slat_kvm_take_table(vcpu)))
		slat_cache_put(&cache, table);
	call->worker.cache = NULL;
	slat_cache_trim(&cache, 0);
	return result;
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

/* A lost race goes back to the guest, because make_spte() must log its page only once a fault. */
static int install_leaf(struct slat_kvm_call *call, struct kvm_vcpu *vcpu,
			const struct kvm_page_fault *fault, const struct slat_request *request,
			const struct slat_place *place)
{
	int level = slat_kvm_level(place->level);
	gfn_t gfn = gfn_round_for_level(fault->gfn, level);
	kvm_pfn_t pfn = (request->hpa >> PAGE_SHIFT) - (fault->gfn - gfn);
	/* make_spte() would take an MMIO marker of EPT's for a writable leaf. */
	u64 old = is_shadow_present_pte(place->entry) ? place->entry : SHADOW_NONPRESENT_VALUE;
	u64 leaf;
	bool tracked = make_spte(vcpu, sptep_to_sp(place->slot), fault->slot, ACC_ALL, gfn, pfn,
				 old, fault->prefetch, true, fault->map_writable, &leaf);

	if (leaf != old && !slat_try_install(&call->worker, place, leaf))
		return RET_PF_RETRY;
	trace_kvm_mmu_set_spte(level, gfn, place->slot);

	if (tracked && fault->write)
		return RET_PF_WRITE_PROTECTED;
	return leaf == old ? RET_PF_SPURIOUS : RET_PF_FIXED;
}

static int handle_fault(struct slat_kvm_call *call, struct kvm_vcpu *vcpu,
			struct kvm_page_fault *fault)
{
	const struct slat_request request = request_for(fault);
	enum slat_result result = SLAT_OK;
	struct slat_place place;

	/* No entry can map it. One that stood for a lower address would escape invalidation. */
	if (unlikely(fault->gfn >= slat_kvm_gfn_limit(call->worker.tree)))
		return RET_PF_EMULATE;

	if (!slat_find_empty_place(call->worker.tree, request.gpa, request.level, &place))
		result = find_place_with_tables(call, vcpu, &request, &place);

	if (unlikely(result != SLAT_OK && result != SLAT_SPURIOUS)) {
		/*
		 * A fault that saw no slot can meet the leaf of one that was added since. With a
		 * slot, another page there means that an invalidation was missed.
		 */
		if (KVM_BUG_ON(result == SLAT_OCCUPIED && fault->slot, call->kvm))
			return -EIO;
		return RET_PF_RETRY;
	}

	/* Pre-faulting steps on by this. */
	fault->goal_level = (u8)slat_kvm_level(place.level);
	if (unlikely(result == SLAT_SPURIOUS))
		return RET_PF_SPURIOUS;
	if (unlikely(!fault->slot))
		return install_mmio_marker(call, vcpu, fault->gfn, &place);
	return install_leaf(call, vcpu, fault, &request, &place);
}

int kvm_tdp_mmu_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	struct slat_kvm_call call;
	int outcome;

	kvm_mmu_hugepage_adjust(vcpu, fault);
	trace_kvm_mmu_spte_requested(fault);

	slat_kvm_begin(&call, vcpu->kvm, true);
	slat_kvm_enter_root(&call, loaded_root(vcpu));
	outcome = handle_fault(&call, vcpu, fault);
	slat_kvm_end(&call);
	return outcome;
}

int kvm_tdp_mmu_get_walk(struct kvm_vcpu *vcpu, u64 addr, u64 *sptes, int *root_level)
{
	const struct slat_tree *tree = slat_kvm_tree(loaded_root(vcpu));

	*root_level = slat_kvm_level(slat_top_level(tree));
	if (addr >= slat_gpa_limit(&tree->format))
		return -1;
	return slat_kvm_level(slat_record_descent(tree, addr, &sptes[PG_LEVEL_4K]));
}

u64 *kvm_tdp_mmu_fast_pf_get_last_sptep(struct kvm_vcpu *vcpu, gfn_t gfn, u64 *spte)
{
	const struct slat_tree *tree = slat_kvm_tree(loaded_root(vcpu));
	struct slat_place place = slat_descend(tree, gfn << PAGE_SHIFT, 0);

	*spte = likely(gfn < slat_kvm_gfn_limit(tree)) ? place.entry : SHADOW_NONPRESENT_VALUE;
	return place.slot;
}
