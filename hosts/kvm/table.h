/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * KVM finds a struct kvm_mmu_page behind every table, so each has one. slat's header lives inside
 * it, in a bitmap that only shadow pages use. KVM counts levels from 1, and slat from 0.
 */
#ifndef SLAT_KVM_TABLE_H
#define SLAT_KVM_TABLE_H

#include <linux/kvm_host.h>

#include "mmu.h"
#include "mmu_internal.h"
#include "spte.h"
#include "tdp_mmu.h"

#include "tree/descend.h"

#define SLAT_KVM_TABLE_MASK (SPTE_MMU_PRESENT_MASK | PT_PAGE_SIZE_MASK)

static inline int slat_kvm_level(unsigned int level)
{
	return (int)level + PG_LEVEL_4K;
}

static inline unsigned int slat_kvm_engine_level(int level)
{
	return (unsigned int)(level - PG_LEVEL_4K);
}

static inline struct slat_table *slat_kvm_table(struct kvm_mmu_page *sp)
{
	return (struct slat_table *)sp->unsync_child_bitmap;
}

static inline struct kvm_mmu_page *slat_kvm_page(struct slat_table *table)
{
	return (struct kvm_mmu_page *)((char *)table -
				       offsetof(struct kvm_mmu_page, unsync_child_bitmap));
}

static inline struct slat_tree *slat_kvm_tree(struct kvm_mmu_page *sp)
{
	return slat_kvm_table(sp)->tree;
}

static inline struct kvm_mmu_page *slat_kvm_loaded_root(struct kvm_vcpu *vcpu)
{
	return to_shadow_page(vcpu->arch.mmu->root.hpa);
}

/* What the engine's one handle is allocated as. */
struct slat_kvm_tree {
	struct slat_tree tree;
	/*
	 * make_spte() wants a table's header, but only for its kind. The real one is two cache
	 * misses away from a fault, so these stand in for all tables of each level.
	 */
	struct kvm_mmu_page leaf_roles[KVM_NR_PAGE_SIZES];
};

static inline struct kvm_mmu_page *slat_kvm_leaf_role(struct slat_tree *tree, unsigned int level)
{
	return &container_of(tree, struct slat_kvm_tree, tree)->leaf_roles[level];
}

static inline union kvm_mmu_page_role slat_kvm_role_at(union kvm_mmu_page_role role,
						       unsigned int level)
{
	role.level = (unsigned int)slat_kvm_level(level) & 0xfU;
	return role;
}

/* Four levels translate less than a host with 52 address bits lets a slot cover. */
static inline gfn_t slat_kvm_gfn_limit(const struct slat_tree *tree)
{
	return slat_gpa_limit(&tree->format) >> PAGE_SHIFT;
}

/* Just the callbacks that caches use. They need no VM. */
extern const struct slat_host slat_kvm_table_host;

/* Fills in the memory callbacks. */
void slat_kvm_provide_memory(struct kvm *kvm, struct slat_host *host);

/* KVM's entries for roots of @role. The masks are only known once the vendor module is loaded. */
struct slat_format slat_kvm_format(union kvm_mmu_page_role role);

/* Makes KVM's record of @table, which is about to join a tree whose root has @role. */
void slat_kvm_describe_table(struct slat_table *table, union kvm_mmu_page_role role, u64 *parent);

extern const struct slat_observer slat_kvm_observer;

#endif
