/* SPDX-License-Identifier: MIT */
/* The part of shim/kvm.c that is Linux 7.3's own. */

void set_up_vm(struct kvm *kvm, const struct host_cpu *cpu)
{
	if (!cpu->npt)
		kvm_mmu_set_ept_masks(!cpu->lacks_ad_bits);
	kvm_x86_ops.get_mt_mask = cpu->npt ? NULL : vendor_get_mt_mask;
	kvm->arch.cpu_dirty_log_size = pml_entries(cpu);
	for (int type = 0; type < KVM_NR_MMU_TYPES; type++)
		INIT_LIST_HEAD(&kvm->arch.possible_nx_huge_pages[type].pages);
}

void set_up_mmu(struct kvm_mmu *mmu, const struct host_cpu *cpu)
{
	mmu->root_role = plain_role(cpu);
	mmu->root_role.cr4_smep = cpu->executes_by_mode;
	/* Under GMET, the guest's kernel cannot execute a user page. */
	if (cpu->executes_by_mode && cpu->npt)
		mmu->root_role.access &= ACC_ALL ^ ACC_USER_MASK;
	mmu->mirror_root_hpa = INVALID_PAGE;
	update_spte_permission_bitmask(mmu, true, !cpu->npt);
	SET_RESERVED_BITS(&mmu->fmt, cpu);
}
