/* SPDX-License-Identifier: MIT */
/* The part of shim/kvm.c that is Linux 6.12's own. It has no GMET and no MBEC. */

void set_up_vm(struct kvm *kvm, const struct host_cpu *cpu)
{
	if (!cpu->npt)
		kvm_mmu_set_ept_masks(!cpu->lacks_ad_bits, true);
	kvm_x86_ops.cpu_dirty_log_size = pml_entries(cpu);
	INIT_LIST_HEAD(&kvm->arch.possible_nx_huge_pages);
}

void set_up_mmu(struct kvm_mmu *mmu, const struct host_cpu *cpu)
{
	mmu->root_role = plain_role(cpu);
	SET_RESERVED_BITS(&mmu->shadow_zero_check, cpu);
}

void kvm_set_pfn_dirty(kvm_pfn_t frame)
{
	this_task.effects.dirty.pages++;
	this_task.effects.dirty.frame_sum += frame;
}

void kvm_set_pfn_accessed(kvm_pfn_t frame)
{
	this_task.effects.accessed.pages++;
	this_task.effects.accessed.frame_sum += frame;
}
