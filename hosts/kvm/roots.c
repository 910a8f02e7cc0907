/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A VM has one tree for each role that its vCPUs run in. A root is referenced by each vCPU that
 * has it loaded, by calls that dropped the lock inside it, and by the VM until it is torn down.
 * It stays on the VM's list as long as it is referenced, so that invalidations reach it.
 */
#include "call.h"
#include "state.h"

#include "tree/detach.h"

void kvm_mmu_init_tdp_mmu(struct kvm *kvm)
{
	pr_info_once("kvm: slat manages the second-stage page tables\n");
	spin_lock_init(&kvm->arch.tdp_mmu_pages_lock);
	INIT_LIST_HEAD(&kvm->arch.tdp_mmu_roots);
	slat_kvm_init_expiry(kvm);
}

void kvm_mmu_uninit_tdp_mmu(struct kvm *kvm)
{
	kvm_tdp_mmu_invalidate_all_roots(kvm);
	kvm_tdp_mmu_zap_invalidated_roots(kvm);

	/* For KVM's own callbacks, such as the APIC map's: nothing else keeps kvm.ko for them. */
	rcu_barrier();
	/* Expiring tables update the VM's counts. */
	slat_kvm_finish_expiry(kvm);
	WARN_ON(!list_empty(&kvm->arch.tdp_mmu_roots) || atomic64_read(&kvm->arch.tdp_mmu_pages));
}

static struct slat_tree *create_tree(struct kvm *kvm, union kvm_mmu_page_role role)
{
	struct slat_format format = slat_kvm_format(role);
	struct slat_host host = { .size = sizeof(host) };
	struct slat_tree_config config = {
		.size = sizeof(config),
		.format = &format,
		.host = &host,
		.flags = is_nx_huge_page_enabled(kvm) ? SLAT_TREE_NX_HUGE_PAGES : 0,
	};
	struct slat_tree *tree;

	slat_kvm_provide_memory(kvm, &host);
	slat_kvm_provide_calls(&host);
	if (slat_tree_create(&config, &tree) != SLAT_OK)
		return NULL;
	tree->observer = &slat_kvm_observer;
	for (unsigned int level = 0; level < KVM_NR_PAGE_SIZES; level++) {
		slat_kvm_leaf_role(tree, level)->role = slat_kvm_role_at(role, level);
		slat_kvm_leaf_role(tree, level)->tdp_mmu_page = true;
	}
	return tree;
}

/* A referenced root of @role: the VM's, or else that of @spare if it fits, or NULL. */
static struct kvm_mmu_page *find_or_add_root(struct kvm *kvm, union kvm_mmu_page_role role,
					     struct slat_tree *spare)
{
	struct kvm_mmu_page *found = NULL;
	struct kvm_mmu_page *root;

	read_lock(&kvm->mmu_lock);
	spin_lock(&kvm->arch.tdp_mmu_pages_lock);

	/* A retired root never matches, because being invalid is part of its role. */
	list_for_each_entry(root, &kvm->arch.tdp_mmu_roots, link)
		if (!found && root->role.word == role.word && kvm_tdp_mmu_get_root(root))
			found = root;

	/* Read again under the lock: changing the rule then retires this root, or comes first. */
	if (!found && spare && spare->nx_huge_pages == is_nx_huge_page_enabled(kvm)) {
		slat_kvm_describe_table(spare->root, role, NULL);
		found = slat_kvm_page(spare->root);
		/* The VM's reference and the caller's. */
		refcount_set(&found->tdp_mmu_root_count, 2);
		list_add_rcu(&found->link, &kvm->arch.tdp_mmu_roots);
	}

	spin_unlock(&kvm->arch.tdp_mmu_pages_lock);
	read_unlock(&kvm->mmu_lock);
	return found;
}

int kvm_tdp_mmu_alloc_root(struct kvm_vcpu *vcpu)
{
	struct kvm_mmu *mmu = vcpu->arch.mmu;
	struct kvm_mmu_page *root = find_or_add_root(vcpu->kvm, mmu->root_role, NULL);

	while (!root) {
		struct slat_tree *spare;

		slat_kvm_limit_expiring_tables(vcpu->kvm);
		spare = create_tree(vcpu->kvm, mmu->root_role);
		if (!spare)
			return -ENOMEM;
		root = find_or_add_root(vcpu->kvm, mmu->root_role, spare);
		if (!root || slat_kvm_tree(root) != spare)
			slat_tree_destroy(spare);
	}

	/* If the root is retired by now, KVM makes the vCPU drop it before entering the guest. */
	mmu->root.hpa = slat_tree_root(slat_kvm_tree(root)).value;
	mmu->root.pgd = 0;
	return 0;
}

void kvm_tdp_mmu_put_root(struct kvm *kvm, struct kvm_mmu_page *root)
{
	if (refcount_dec_and_test(&root->tdp_mmu_root_count)) {
		spin_lock(&kvm->arch.tdp_mmu_pages_lock);
		list_del_rcu(&root->link);
		spin_unlock(&kvm->arch.tdp_mmu_pages_lock);
		KVM_BUG_ON(slat_tree_destroy(slat_kvm_tree(root)) != SLAT_OK, kvm);
	}
}

static bool is_wanted(struct kvm_mmu_page *root, int as_id, enum slat_kvm_roots which)
{
	return (as_id == SLAT_KVM_ANY_ADDRESS_SPACE || as_id == kvm_mmu_page_as_id(root)) &&
	       (which == SLAT_KVM_ALL_ROOTS || !root->role.invalid);
}

/*
 * RCU keeps a root readable while the call is inside it, so a call that never drops the lock takes
 * no reference. One that did kept its root on the list, so the way on from there is current.
 */
bool slat_kvm_next_root(struct slat_kvm_call *call, int as_id, enum slat_kvm_roots which)
{
	struct list_head *roots = &call->kvm->arch.tdp_mmu_roots;
	struct list_head *from = call->root ? &call->root->link : roots;
	struct kvm_mmu_page *next;

	/* One flush serves every root. Until then, this call's section holds the tables up. */
	call->flush_owed |= slat_hand_over_flush(&call->worker);
	call->tables_unflushed |= call->worker.drained.first != NULL;
	slat_free_drained(&call->worker);

	while ((next = list_next_or_null_rcu(roots, from, struct kvm_mmu_page, link)) &&
	       !is_wanted(next, as_id, which))
		from = &next->link;

	if (call->root_pinned)
		kvm_tdp_mmu_put_root(call->kvm, call->root);
	call->root_pinned = false;

	if (next)
		slat_kvm_enter_root(call, next);
	else
		call->root = NULL;
	return next != NULL;
}

/*
 * Exclusive, or the VM is being destroyed. No flush: KVM forces every vCPU off these roots before
 * it drops the lock, and flushes whenever it loads one.
 */
void kvm_tdp_mmu_invalidate_all_roots(struct kvm *kvm)
{
	struct kvm_mmu_page *root;

	list_for_each_entry(root, &kvm->arch.tdp_mmu_roots, link) {
		if (root->role.invalid)
			continue;
		slat_mark_retired(slat_kvm_tree(root));
		root->role.invalid = true;
		root->tdp_mmu_scheduled_root_to_zap = true;
	}
}

/* slots_lock keeps this to one thread, which takes over the VM's reference to each root. */
void kvm_tdp_mmu_zap_invalidated_roots(struct kvm *kvm)
{
	struct slat_kvm_call call;

	read_lock(&kvm->mmu_lock);
	slat_kvm_begin(&call, kvm, true);
	while (slat_kvm_next_root(&call, SLAT_KVM_ANY_ADDRESS_SPACE, SLAT_KVM_ALL_ROOTS)) {
		if (!call.root->tdp_mmu_scheduled_root_to_zap)
			continue;
		call.root->tdp_mmu_scheduled_root_to_zap = false;
		call.root_pinned = true;
		slat_kvm_expect_ok(&call, slat_teardown(&call.worker, 0));
	}
	slat_kvm_end(&call);
	read_unlock(&kvm->mmu_lock);
}
