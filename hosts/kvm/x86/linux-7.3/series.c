/* SPDX-License-Identifier: GPL-2.0-only */
/* The entry points of tdp_mmu.h that are Linux 7.3's own, and the hooks of its patches. */
#include <linux/shrinker.h>

#include "call.h"

/* Without TDX, every root is a direct one. */
void kvm_tdp_mmu_invalidate_roots(struct kvm *kvm, enum kvm_tdp_mmu_root_types root_types)
{
	if (root_types & KVM_DIRECT_ROOTS)
		slat_kvm_invalidate_roots(kvm);
}

/* Only mirror roots need the write lock. */
void kvm_tdp_mmu_zap_invalidated_roots(struct kvm *kvm, bool shared)
{
	slat_kvm_zap_invalid_roots(kvm);
}

void kvm_tdp_mmu_recover_huge_pages(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	slat_kvm_merge_slot(kvm, slot);
}

/* KVM flushes in any case. */
void kvm_tdp_mmu_clear_dirty_slot(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	slat_kvm_start_pml(kvm, slot);
}

static struct shrinker *shrinker;

int slat_kvm_start_shrinker(void)
{
	shrinker = shrinker_alloc(0, "x86-mmu");
	if (!shrinker)
		return -ENOMEM;
	slat_kvm_set_up_shrinker(shrinker);
	shrinker_register(shrinker);
	return 0;
}

void slat_kvm_stop_shrinker(void)
{
	shrinker_free(shrinker);
}
