/* SPDX-License-Identifier: MIT */
/*
 * Calls tdp_mmu.h as the rest of KVM does. It is compiled twice: SIDE is stock_side for KVM's own
 * code, and module_side for slat's port.
 */
#include "peer.h"
#include "sides/kvm_vm.h"

#if !IS_STOCK
#include "call.h"
#endif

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

static __always_inline int fault_with_tables(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	top_up_caches(vcpu);
	return map_under_lock(vcpu, fault);
}

#else

int kvm_tdp_mmu_find_and_map(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault)
{
	/* An earlier attempt has rounded it down. */
	if (fault->slot)
		fault->pfn = FIRST_FRAME + fault->gfn;
	return map_under_lock(vcpu, fault);
}

#define fault_with_tables slat_kvm_fault_with_tables

#endif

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

static void sweep(struct vm *vm, u64 pages)
{
	for (gfn_t gfn = 0; gfn < pages;) {
		fault_once(&vm->vcpus[0], gfn, LEAF_4K);
		gfn = IS_STOCK ? gfn + 1 : (gfn_t)vm_census(vm).leaves[LEAF_4K];
	}
}

static void fault_in_order(struct vm *vm, const u32 *order)
{
	for (u64 i = 0, pages = slot_of(vm)->npages; i < pages; i++) {
		fault_once(&vm->vcpus[0], order[i], LEAF_4K);
		serialise();
	}
}

static void touch(struct vm *vm, u64 gfn, struct touch how)
{
	const bool write = how.access == WRITE, fetch = how.access == FETCH;
	struct kvm_page_fault fault = {
		.addr = gfn_to_gpa(gfn),
		.error_code = (write ? PFERR_WRITE_MASK : 0) | (fetch ? PFERR_FETCH_MASK : 0),
		.write = write,
		.exec = fetch,
		.prefetch = how.access == PRE_FAULT,
		.is_tdp = true,
		.nx_huge_page_workaround_enabled = is_nx_huge_page_enabled(&vm->kvm),
		.max_level = KVM_MAX_HUGEPAGE_LEVEL,
		.req_level = PG_LEVEL_4K,
		.goal_level = PG_LEVEL_4K,
		.gfn = gfn,
		.slot = how.mmio ? NULL : slot_of(vm),
		.pfn = how.mmio ? KVM_PFN_NOSLOT : FIRST_FRAME + gfn,
		.map_writable = !how.read_only,
	};
	const u8 memory_type = vm->kvm.memory_type;
	int result;

	vm->kvm.host_level = kvm_level(how.host_page);
	if (how.honours_guest_pat)
		vm->kvm.memory_type &= (u8)~VMX_EPT_IPAT_BIT;
	result = fault_with_tables(&vm->vcpus[0], &fault);
	vm->kvm.memory_type = memory_type;
	if (how.mmio ? result != RET_PF_EMULATE
		     : result != RET_PF_FIXED && result != RET_PF_SPURIOUS)
		fail("the fault on page %#lx returned %d", gfn, result);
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
	invalidate_roots(&vm->kvm);
	write_unlock(&vm->kvm.mmu_lock);
	zap_invalidated_roots(&vm->kvm);
}

static void merge(struct vm *vm)
{
	slot_of(vm)->flags &= ~(u32)KVM_MEM_LOG_DIRTY_PAGES;
	vm->kvm.host_level = PG_LEVEL_2M;
	read_lock(&vm->kvm.mmu_lock);
	recover_huge_pages(&vm->kvm, slot_of(vm));
	read_unlock(&vm->kvm.mmu_lock);
}

#if IS_STOCK

/* NOLINTNEXTLINE(readability-non-const-parameter): other sides write to it. */
static void harvest(struct vm *vm, u64 *log)
{
	(void)log;
	clear_dirty(vm);
}

#else

static void use_bitmap(struct vm *vm, u64 *log)
{
	slot_of(vm)->dirty_bitmap = log;
	*slat_kvm_log_trailer(slot_of(vm)) = true;
}

static void start_scanning(struct vm *vm, u64 *log)
{
	use_bitmap(vm, log);
	protect(vm);
}

static void scan(struct vm *vm, u64 *log)
{
	use_bitmap(vm, log);
	slat_kvm_before_fetch(&vm->kvm, slot_of(vm));
}

/* As KVM_GET_DIRTY_LOG does when it also clears, but the bits stay for the check. */
static void harvest(struct vm *vm, u64 *log)
{
	struct kvm_memory_slot *slot = slot_of(vm);
	bool flush = false;

	scan(vm, log);
	write_lock(&vm->kvm.mmu_lock);
	for (u64 word = 0, words = slot->npages / 64; word < words; word++) {
		if (!log[word])
			continue;
		kvm_tdp_mmu_clear_dirty_pt_masked(&vm->kvm, slot, word * 64, log[word], true);
		flush = true;
	}
	write_unlock(&vm->kvm.mmu_lock);
	if (flush && slat_kvm_end_round(&vm->kvm, slot, slot->npages))
		flush_slot(vm);
}

#endif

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
		slat_kvm_age(&vm->kvm, &range, 0, 0,
			     &(struct slat_aging){ .young = &bitmap[range.start / 64] });
	}
#endif
}

const struct side SIDE = {
	.name = IS_STOCK ? "kvm" : "module",
	.is_stock = IS_STOCK,
	.reports = !KVM_REPORTS_PAGES ? REPORTS_NEVER
		   : IS_STOCK	      ? REPORTS_AT_ONCE
				      : REPORTS_AT_REMOVAL,
	.create = vm_create,
	.destroy = vm_destroy,
	.root = vm_root,
	.census = vm_census,
	.fault = fault,
	.create_resident = vm_create_resident,
	.sweep = sweep,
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
#if !IS_STOCK
	.start_scanning = start_scanning,
	.scan = scan,
#endif
	.age = age,
	.age_by_page = age_by_page,
	.age_by_batch = age_by_batch,
	.create_on = vm_create_on,
	.touch = touch,
};
