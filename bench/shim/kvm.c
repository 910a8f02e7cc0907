/* SPDX-License-Identifier: MIT */
/*
 * Stand-ins for mmu.c, kvm_main.c and the vendor's module. Like those, this is a translation unit
 * of its own, so that using it takes a real call. Each stand-in does no more work than the
 * original.
 */
#include "shim/kvm.h"

#include "mmu.h"
#include "mmu_internal.h"
#include "spte.h"

#define PML_ENTRIES 512

struct kvm_host_values kvm_host;
struct kvm_x86_ops kvm_x86_ops = { .vm_size = offsetof(struct kvm, room) };
unsigned int nr_online_nodes = 1;
const struct cpuinfo_x86 boot_cpu_data = { .x86_phys_bits = HOST_ADDRESS_BITS };
struct kmem_cache *mmu_page_header_cache;
bool tdp_enabled = true;
bool tdp_mmu_enabled = true;
bool eager_page_split = true;
int nx_huge_pages;
static int max_huge_page_level = PG_LEVEL_1G;

/* For the files of the port that are left out. */
bool slat_kvm_wants_scanning(void)
{
	return true;
}

#define is_cpuid_PSE36() true
#define slat_kvm_is_tracked_elsewhere(kvm, slot, gfn, level) ((kvm)->arch.indirect_shadow_pages)

static int host_pfn_mapping_level(struct kvm *kvm, gfn_t gfn, const struct kvm_memory_slot *slot)
{
	(void)gfn;
	(void)slot;
	return kvm->host_level;
}

#include <borrowed/helpers.h>

void load_kvm_modules(const struct host_cpu *cpu)
{
	mmu_page_header_cache = object_cache(sizeof(struct kvm_mmu_page), sizeof(void *));
	nx_huge_pages = cpu->has_nx_rule;
	kvm_mmu_spte_module_init();
	kvm_mmu_reset_all_pte_masks();
}

static int pml_entries(const struct host_cpu *cpu)
{
	return cpu->npt || cpu->lacks_ad_bits ? 0 : PML_ENTRIES;
}

static union kvm_mmu_page_role plain_role(const struct host_cpu *cpu)
{
	return (union kvm_mmu_page_role){ .level = PT64_ROOT_4LEVEL,
					  .direct = 1,
					  .access = ACC_ALL,
					  .ad_disabled = cpu->lacks_ad_bits,
					  .guest_mode = cpu->runs_nested_guest };
}

#define RESERVED_BITS rsvd_bits(HOST_ADDRESS_BITS, 63)
#define SET_RESERVED_BITS(format, cpu)                                                             \
	((cpu)->npt                                                                                \
		 ? __reset_rsvds_bits_mask(format, RESERVED_BITS, PT64_ROOT_4LEVEL, true, true,    \
					   false, true)                                            \
		 : __reset_rsvds_bits_mask_ept(format, RESERVED_BITS, false, max_huge_page_level))

/* In the folder of the series. */
#include "mmu_setup.h"

u8 vendor_get_mt_mask(struct kvm_vcpu *vcpu, gfn_t gfn, bool is_mmio)
{
	(void)gfn;
	return is_mmio ? 0 : vcpu->kvm->memory_type;
}

bool kvm_rmap_age_gfn_range(struct kvm *kvm, struct kvm_gfn_range *range, bool test_only)
{
	(void)kvm;
	(void)range;
	(void)test_only;
	fail("aged shadow pages, of which there are none");
}

int kvm_mmu_load(struct kvm_vcpu *vcpu)
{
	(void)vcpu;
	fail("loaded a root, though each vCPU has one");
}

/* Without nested guests, no page is shadowed or write-tracked. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each series has its own. */
int mmu_try_to_unsync_pages(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn,
			    bool can_unsync, bool prefetch)
{
	(void)slot;
	(void)gfn;
	(void)can_unsync;
	(void)prefetch;
	return kvm->arch.indirect_shadow_pages ? -EPERM : 0;
}

void kvm_flush_remote_tlbs(struct kvm *kvm)
{
	(void)kvm;
	count_flush();
}

void kvm_flush_remote_tlbs_range(struct kvm *kvm, gfn_t gfn, u64 pages)
{
	(void)kvm;
	(void)gfn;
	(void)pages;
	count_flush();
}

void kvm_account_pgtable_pages(void *table, int pages)
{
	(void)table;
	this_task.accounted_tables += pages;
}

void mark_page_dirty_in_slot(struct kvm *kvm, const struct kvm_memory_slot *slot, gfn_t gfn)
{
	struct kvm_dirty_ring *ring = &kvm->vcpus[0].dirty_ring;

	(void)slot;
	if (ring->dirty_index - ring->reset_index == ring->size)
		fail("logged guest page %#lx as dirty, and no ring has room for it", gfn);
	ring->entries[ring->dirty_index++ % ring->size] = gfn;
}
