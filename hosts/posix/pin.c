/* SPDX-License-Identifier: MIT */
/* Translating for one access: the TLB, then the walker, then the fault handler. */
#include "relax.h"
#include "walker.h"

static SLAT_NOINLINE void take_shootdowns(struct slat_vcpu *vcpu)
{
	uint64_t before = vcpu->tlb.flushes;

	slat_take_shootdowns(&vcpu->thread->posix->shootdowns, &vcpu->tlb);
	slat_vcpu_count(&vcpu->stats.shootdowns, vcpu->tlb.flushes - before);
}

/* From here on, a flush has either been taken, or waits for slat_vcpu_unpin(). */
static inline void begin_access(struct slat_vcpu *vcpu)
{
	struct slat_posix_thread *thread = vcpu->thread;

	slat_section_open(&thread->access, thread->membarrier);
	if (slat_unlikely(__atomic_load_n(&thread->posix->shootdowns.posted, __ATOMIC_SEQ_CST) !=
			  vcpu->tlb.flushes))
		take_shootdowns(vcpu);
}

void slat_vcpu_unpin(struct slat_vcpu *vcpu)
{
	slat_section_close(&vcpu->thread->access, vcpu->thread->membarrier);
}

static enum slat_result handle_fault(struct slat_vcpu *vcpu, struct slat_gpa gpa,
				     unsigned int access)
{
	if (access == SLAT_READ)
		slat_vcpu_count(&vcpu->stats.read_faults, 1);
	else if (access == SLAT_WRITE)
		slat_vcpu_count(&vcpu->stats.write_faults, 1);
	else
		slat_vcpu_count(&vcpu->stats.fetch_faults, 1);

	if (vcpu->config.handle_fault)
		return vcpu->config.handle_fault(vcpu->config.context, vcpu->thread, gpa, access);
	return slat_vm_fault(vcpu->thread->agent, gpa, access);
}

/* Is called inside an access, and is inside one again if it returns SLAT_OK. */
static SLAT_NOINLINE enum slat_result handle_miss(struct slat_vcpu *vcpu, struct slat_gpa gpa,
						  unsigned int access,
						  const struct slat_tlb_entry **entry)
{
	for (unsigned int retries = 0;; begin_access(vcpu)) {
		enum slat_walk_end end = slat_vcpu_walk(vcpu, gpa.value, access, entry);
		enum slat_result result;

		slat_vcpu_count(&vcpu->stats.walks, 1);
		if (end == SLAT_WALK_CACHED)
			return SLAT_OK;

		/* The exit: what follows may flush, or wait for a thread that does. */
		slat_vcpu_unpin(vcpu);
		if (end == SLAT_WALK_PML_FULL) {
			slat_vcpu_count(&vcpu->stats.pml_full, 1);
			slat_pml_drain(vcpu->pml, vcpu->thread->agent);
			continue;
		}
		result = handle_fault(vcpu, gpa, access);
		if (result == SLAT_RETRY)
			slat_back_off(retries++);
		else if (result != SLAT_OK)
			return result;
	}
}

enum slat_result slat_vcpu_pin(struct slat_vcpu *vcpu, struct slat_gpa gpa, unsigned int access,
			       void **pointer)
{
	const struct slat_tlb_entry *entry;

	if (access != SLAT_READ && access != SLAT_WRITE && access != SLAT_EXECUTE)
		return SLAT_BAD_ACCESS;

	begin_access(vcpu);
	entry = slat_tlb_find(&vcpu->tlb, gpa.value, access);
	if (slat_likely(entry)) {
		slat_vcpu_count(&vcpu->stats.tlb_hits, 1);
	} else {
		enum slat_result result = handle_miss(vcpu, gpa, access, &entry);

		if (result != SLAT_OK)
			return result;
	}
	*pointer = (void *)(gpa.value + entry->offset);
	return SLAT_OK;
}
