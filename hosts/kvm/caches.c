/* SPDX-License-Identifier: GPL-2.0-only */
/* Each vCPU's cache of tables, and keeping its faults supplied. */
#include "caches.h"

#include "state.h"

/* For each node: what one fault can need. Memory with no node has as many again. */
#define CACHED_TABLES (PT64_ROOT_MAX_LEVEL - 1)

unsigned int slat_kvm_cache_offset __read_mostly;

unsigned int slat_kvm_extend_vcpu(unsigned int bytes)
{
	slat_kvm_cache_offset = ALIGN(bytes, SMP_CACHE_BYTES);
	return slat_kvm_cache_offset + (unsigned int)sizeof(struct slat_cache);
}

/*
 * Allocating can make the host reclaim, so each attempt reads the invalidation sequence and finds
 * its page anew. The cache is held meanwhile, or the shrinker could starve the fault.
 */
static noinline int refill_and_retry(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	struct slat_cache *cache = slat_kvm_cache(vcpu);
	int outcome;

	slat_cache_hold(cache, true);
	do {
		/* As KVM starts them. It only ever raises them, and the page may be small now. */
		fault->req_level = PG_LEVEL_4K;
		fault->goal_level = PG_LEVEL_4K;
		slat_kvm_limit_expiring_tables(vcpu->kvm);
		if (slat_cache_try_refill(cache, CACHED_TABLES))
			outcome = kvm_tdp_mmu_find_and_map(vcpu, fault);
		else
			outcome = -ENOMEM;
	} while (outcome == SLAT_KVM_PF_NO_TABLES);
	slat_cache_hold(cache, false);
	return outcome;
}

/* Only the page tells the node, so a cache that was topped up can still miss. */
int slat_kvm_fault_with_tables(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	int outcome;

	if (slat_kvm_cache(vcpu)->ran_out)
		slat_kvm_limit_expiring_tables(vcpu->kvm);
	slat_cache_top_up(slat_kvm_cache(vcpu), CACHED_TABLES);
	outcome = kvm_tdp_mmu_find_and_map(vcpu, fault);
	if (unlikely(outcome == SLAT_KVM_PF_NO_TABLES))
		outcome = refill_and_retry(vcpu, fault);
	if (likely(outcome != SLAT_KVM_PF_SPLIT))
		return outcome;
	slat_kvm_split_ahead(vcpu, fault);
	return RET_PF_FIXED;
}
