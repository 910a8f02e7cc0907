/* SPDX-License-Identifier: MIT */
/*
 * Calls tdp_mmu.h as the rest of KVM does. It is compiled twice: SIDE is stock_side for KVM's own
 * code, and module_side for slat's port.
 */
#include <stdlib.h>

#include "shim/kvm.h"
#include "sides/side.h"

#include "mmu.h"
#include "mmu_internal.h"
#include "spte.h"
#include "tdp_mmu.h"

#if !IS_STOCK
#include <slat/tree.h>

#include "../hosts/kvm/age.h"
#include "../hosts/kvm/scan.h"
#include "../hosts/kvm/caches.h"
#include "../hosts/kvm/state.h"
#endif

struct vm {
	struct kvm kvm;
	struct kvm_vcpu vcpus[VCPUS];
};

static struct kvm_memory_slot *slot_of(struct vm *vm)
{
	return &vm->kvm.memslots.only;
}

static int kvm_level(enum leaf_size size)
{
	return PG_LEVEL_4K + (int)size;
}

static __always_inline int map_under_lock(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	int result;

	read_lock(&vcpu->kvm->mmu_lock);
	result = kvm_tdp_mmu_map(vcpu, fault);
	read_unlock(&vcpu->kvm->mmu_lock);
	return result;
}

#if IS_STOCK

static inline void top_up_caches(struct kvm_vcpu *vcpu)
{
	BUG_ON(kvm_mmu_topup_memory_cache(&vcpu->arch.mmu_shadow_page_cache, PT64_ROOT_MAX_LEVEL));
	BUG_ON(kvm_mmu_topup_memory_cache(&vcpu->arch.mmu_page_header_cache, PT64_ROOT_MAX_LEVEL));
}

static void create_caches(struct kvm_vcpu *vcpu)
{
	vcpu->arch.mmu_shadow_page_cache.init_value = SHADOW_NONPRESENT_VALUE;
	vcpu->arch.mmu_page_header_cache.kmem_cache = mmu_page_header_cache;
	top_up_caches(vcpu);
}

static void destroy_caches(struct kvm_vcpu *vcpu)
{
	kvm_mmu_free_memory_cache(&vcpu->arch.mmu_shadow_page_cache);
	kvm_mmu_free_memory_cache(&vcpu->arch.mmu_page_header_cache);
}

static __always_inline int fault_with_tables(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	top_up_caches(vcpu);
	return map_under_lock(vcpu, fault);
}

#else

static_assert(sizeof(struct slat_kvm_vm) + sizeof(atomic64_t) <= ROOM_FOR_PORT);

static void create_caches(struct kvm_vcpu *vcpu)
{
	BUG_ON(slat_kvm_extend_vcpu(offsetof(struct kvm_vcpu, room)) > sizeof(*vcpu));
	slat_kvm_init_cache(slat_kvm_cache(vcpu));
}

static void destroy_caches(struct kvm_vcpu *vcpu)
{
	slat_cache_trim(slat_kvm_cache(vcpu), 0);
}

int kvm_tdp_mmu_find_and_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	return map_under_lock(vcpu, fault);
}

#define fault_with_tables slat_kvm_fault_with_tables

#endif

static void create_slot(struct kvm_memory_slot *slot, u64 pages)
{
	slot->npages = pages;
	for (enum leaf_size size = LEAF_2M; size < LEAF_SIZES; size++) {
		u64 whole = pages / pages_in(size);
		struct kvm_lpage_info *blocks = allocate_or_fail(whole + 1, sizeof(*blocks));

		blocks[whole].disallow_lpage = 1;
		slot->arch.lpage_info[size - LEAF_2M] = blocks;
	}
}

static void create_vcpu(struct kvm *kvm, struct kvm_vcpu *vcpu)
{
	struct kvm_mmu *mmu = &vcpu->arch.root_mmu;

	vcpu->kvm = kvm;
	vcpu->arch.mmu = mmu;
	mmu->root_role = (union kvm_mmu_page_role){ .level = PT64_ROOT_4LEVEL,
						    .direct = 1,
						    .access = ACC_ALL };
	set_reserved_bits(mmu);
	kvm->created_vcpus++;

	create_caches(vcpu);
	BUG_ON(kvm_tdp_mmu_alloc_root(vcpu));
}

static struct vm *create(u64 pages, bool name_pages)
{
	struct vm *vm = aligned_alloc(CACHE_LINE, sizeof(*vm));

	/* KVM's reports always name a page. */
	(void)name_pages;
	if (!vm)
		fail("no memory for a VM");
	memset(vm, 0, sizeof(*vm));
	load_kvm_modules();
	create_slot(slot_of(vm), pages);
	vm->kvm.arch.shadow_mmio_value = shadow_mmio_value;
	INIT_LIST_HEAD(&vm->kvm.arch.possible_nx_huge_pages);
	refcount_set(&vm->kvm.users_count, 1);
	kvm_mmu_init_tdp_mmu(&vm->kvm);
	for (unsigned int i = 0; i < VCPUS; i++)
		create_vcpu(&vm->kvm, &vm->vcpus[i]);
	return vm;
}

static void destroy_vcpu(struct kvm_vcpu *vcpu)
{
	read_lock(&vcpu->kvm->mmu_lock);
	kvm_tdp_mmu_put_root(vcpu->kvm, root_to_sp(vcpu->arch.mmu->root.hpa));
	read_unlock(&vcpu->kvm->mmu_lock);
	destroy_caches(vcpu);
}

static void destroy(struct vm *vm)
{
	write_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_zap_all(&vm->kvm);
	write_unlock(&vm->kvm.mmu_lock);
	refcount_set(&vm->kvm.users_count, 0);
	for (unsigned int i = 0; i < VCPUS; i++)
		destroy_vcpu(&vm->vcpus[i]);
	kvm_mmu_uninit_tdp_mmu(&vm->kvm);

	for (enum leaf_size size = LEAF_2M; size < LEAF_SIZES; size++)
		free(slot_of(vm)->arch.lpage_info[size - LEAF_2M]);
	free(vm);
}

static u64 root(struct vm *vm)
{
	return vm->vcpus[0].arch.mmu->root.hpa;
}

static struct census census(struct vm *vm)
{
	s64 below_root = atomic64_read(&vm->kvm.arch.tdp_mmu_pages);
	struct census counts = { .tables = below_root + 1 };

	if (this_task.accounted_tables != below_root)
		fail("KVM counts %ld tables below the root, but told the host of %ld", below_root,
		     this_task.accounted_tables);
	for (enum leaf_size size = LEAF_4K; size < LEAF_SIZES; size++)
		counts.leaves[size] = atomic64_read(&vm->kvm.stat.pages[size]);
	return counts;
}

/* Capping max_level spares KVM its look at the host's page size when mapping a small page. */
static __always_inline int try_fault(struct kvm_vcpu *vcpu, gfn_t gfn, enum leaf_size size)
{
	struct kvm_page_fault fault = {
		.addr = gfn_to_gpa(gfn),
		.error_code = PFERR_WRITE_MASK,
		.write = true,
		.is_tdp = true,
		.max_level = (u8)kvm_level(size),
		.req_level = PG_LEVEL_4K,
		.goal_level = PG_LEVEL_4K,
		.gfn = gfn,
		.slot = &vcpu->kvm->memslots.only,
		.pfn = FIRST_FRAME + gfn,
		.map_writable = true,
	};

	return fault_with_tables(vcpu, &fault);
}

static __always_inline void fault_once(struct kvm_vcpu *vcpu, gfn_t gfn, enum leaf_size size)
{
	int result;

	do
		result = try_fault(vcpu, gfn, size);
	while (unlikely(result == RET_PF_RETRY));
	if (unlikely(result != RET_PF_FIXED))
		fail("the fault on page %#lx returned %d", gfn, result);
}

static void fault(struct vm *vm, unsigned int vcpu, u64 first, u64 pages, enum leaf_size size)
{
	if (size != LEAF_4K)
		vm->kvm.host_level = kvm_level(size);
	for (gfn_t gfn = first; gfn < first + pages; gfn += pages_in(size))
		fault_once(&vm->vcpus[vcpu], gfn, size);
}

static void fault_in_order(struct vm *vm, const u32 *order)
{
	for (u64 i = 0, pages = slot_of(vm)->npages; i < pages; i++) {
		fault_once(&vm->vcpus[0], order[i], LEAF_4K);
		serialise();
	}
}

/* The fast fault's walk, which is the cheaper of KVM's two. */
static u64 lookup(struct vm *vm, u64 stride)
{
	u64 frame_sum = 0;

	for (gfn_t gfn = 0, pages = slot_of(vm)->npages; gfn < pages; gfn += stride) {
		u64 entry;

		kvm_tdp_mmu_walk_lockless_begin();
		if (unlikely(!kvm_tdp_mmu_fast_pf_get_last_sptep(&vm->vcpus[0], gfn, &entry)))
			fail("the walk to page %#lx found no entry", gfn);
		kvm_tdp_mmu_walk_lockless_end();
		frame_sum += spte_to_pfn(entry);
	}
	return frame_sum;
}

static void split(struct vm *vm)
{
	struct kvm_memory_slot *slot = slot_of(vm);

	slot->flags |= KVM_MEM_LOG_DIRTY_PAGES;
	read_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_try_split_huge_pages(&vm->kvm, slot, 0, slot->npages, PG_LEVEL_4K, true);
	read_unlock(&vm->kvm.mmu_lock);
}

static void flush_slot(struct vm *vm)
{
	kvm_flush_remote_tlbs_range(&vm->kvm, 0, slot_of(vm)->npages);
}

static void protect(struct vm *vm)
{
	read_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_wrprot_slot(&vm->kvm, slot_of(vm), PG_LEVEL_4K);
	read_unlock(&vm->kvm.mmu_lock);
	flush_slot(vm);
}

static void clear_dirty(struct vm *vm)
{
	read_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_clear_dirty_slot(&vm->kvm, slot_of(vm));
	read_unlock(&vm->kvm.mmu_lock);
	flush_slot(vm);
}

static void clear_dirty_by_mask(struct vm *vm, const u64 *bitmap)
{
	struct kvm_memory_slot *slot = slot_of(vm);

	write_lock(&vm->kvm.mmu_lock);
	for (u64 word = 0, words = slot->npages / 64; word < words; word++)
		if (bitmap[word])
			kvm_tdp_mmu_clear_dirty_pt_masked(&vm->kvm, slot, word * 64, bitmap[word],
							  false);
	write_unlock(&vm->kvm.mmu_lock);
	flush_slot(vm);
}

/* An invalidation by the host, from an MMU notifier that may block. */
static void unmap(struct vm *vm)
{
	struct kvm *kvm = &vm->kvm;
	struct kvm_gfn_range range = {
		.slot = slot_of(vm),
		.end = slot_of(vm)->npages,
		.may_block = true,
	};

	write_lock(&kvm->mmu_lock);
	kvm->mmu_invalidate_in_progress++;
	kvm->mmu_invalidate_range_start = range.start;
	kvm->mmu_invalidate_range_end = range.end;
	if (kvm_tdp_mmu_unmap_gfn_range(kvm, &range, false))
		kvm_flush_remote_tlbs(kvm);
	kvm->mmu_invalidate_in_progress--;
	write_unlock(&kvm->mmu_lock);
}

/* As when a slot is deleted. The vCPUs keep the empty root, which the check then reads. */
static void teardown(struct vm *vm)
{
	write_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_invalidate_all_roots(&vm->kvm);
	write_unlock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_zap_invalidated_roots(&vm->kvm);
}

static void merge(struct vm *vm)
{
	slot_of(vm)->flags &= ~(u32)KVM_MEM_LOG_DIRTY_PAGES;
	vm->kvm.host_level = PG_LEVEL_2M;
	read_lock(&vm->kvm.mmu_lock);
	kvm_tdp_mmu_zap_collapsible_sptes(&vm->kvm, slot_of(vm));
	read_unlock(&vm->kvm.mmu_lock);
}

static void harvest(struct vm *vm, u64 *log)
{
#if IS_STOCK
	(void)log;
	clear_dirty(vm);
#else
	struct kvm_memory_slot *slot = slot_of(vm);

	slot->dirty_bitmap = log;
	*slat_kvm_log_trailer(slot) = true;
	vm->kvm.manual_dirty_log_protect = true;
	slat_kvm_before_fetch(&vm->kvm, slot);
	slot->dirty_bitmap = NULL;
#endif
}

static inline bool age_pages(struct vm *vm, gfn_t first, u64 pages)
{
	struct kvm_gfn_range range = { .slot = slot_of(vm), .start = first, .end = first + pages };

	return kvm_tdp_mmu_age_gfn_range(&vm->kvm, &range);
}

/* Linux has no way to ask for idle tables to be skipped. */
static bool age(struct vm *vm, bool skip_idle)
{
	bool young;

	(void)skip_idle;
	this_task.is_aging_as_stock = IS_STOCK;
	young = age_pages(vm, 0, slot_of(vm)->npages);
	this_task.is_aging_as_stock = false;
	return young;
}

static void age_by_page(struct vm *vm, u64 *bitmap)
{
	this_task.is_aging_as_stock = IS_STOCK;
	for (gfn_t gfn = 0, pages = slot_of(vm)->npages; gfn < pages; gfn++)
		bitmap[gfn / 64] |= (u64)age_pages(vm, gfn, 1) << gfn % 64;
	this_task.is_aging_as_stock = false;
}

static void age_by_batch(struct vm *vm, u64 *bitmap)
{
#if IS_STOCK
	age_by_page(vm, bitmap);
#else
	struct kvm_gfn_range range = { .slot = slot_of(vm) };

	for (; range.start < slot_of(vm)->npages; range.start = range.end) {
		range.end = range.start + 64;
		slat_kvm_age_batch(&vm->kvm, &range, 0,
				   &(struct slat_aging){ .young = &bitmap[range.start / 64] });
	}
#endif
}

const struct side SIDE = {
	.name = IS_STOCK ? "kvm" : "module",
	.is_stock = IS_STOCK,
	.reports_at_removal = !IS_STOCK,
	.create = create,
	.destroy = destroy,
	.root = root,
	.census = census,
	.fault = fault,
	.fault_in_order = fault_in_order,
	.lookup = lookup,
	.split = split,
	.protect = protect,
	.clear_dirty = clear_dirty,
	.clear_dirty_by_mask = clear_dirty_by_mask,
	.unmap = unmap,
	.teardown = teardown,
	.merge = merge,
	.harvest = harvest,
	.age = age,
	.age_by_page = age_by_page,
	.age_by_batch = age_by_batch,
};
