/* SPDX-License-Identifier: MIT */
#include "pin.h"

#include <sched.h>

#include "relax.h"
#include "walker.h"

static void reopen_access(struct slat_vcpu *vcpu)
{
	slat_section_open(&vcpu->thread->access, vcpu->thread->membarrier);
}

/* From the return on, a flush has either been taken, or waits for the access to end. */
static void catch_up(struct slat_vcpu *vcpu)
{
	const struct slat_shootdowns *shootdowns = &vcpu->thread->posix->shootdowns;
	uint64_t before = vcpu->tlb.flushes;

	/* A vCPU that was descheduled inside an access would otherwise wait for whole time slices.
	 */
	if (__atomic_load_n(&shootdowns->crowded_waits, __ATOMIC_RELAXED)) {
		slat_end_access(vcpu);
		sched_yield();
		reopen_access(vcpu);
	}
	slat_take_shootdowns(shootdowns, &vcpu->tlb);
	slat_vcpu_count(&vcpu->stats.shootdowns, vcpu->tlb.flushes - before);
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

enum slat_result slat_translate_slowly(struct slat_vcpu *vcpu, uint64_t gpa, unsigned int access,
				       const struct slat_tlb_entry **entry)
{
	for (unsigned int retries = 0;; reopen_access(vcpu)) {
		enum slat_walk_end end;
		enum slat_result result;

		catch_up(vcpu);
		*entry = slat_tlb_find(&vcpu->tlb, gpa, access);
		if (*entry) {
			slat_vcpu_count(&vcpu->stats.tlb_hits, 1);
			return SLAT_OK;
		}
		slat_vcpu_count(&vcpu->stats.walks, 1);
		end = slat_vcpu_walk(vcpu, gpa, access, entry);
		if (end == SLAT_WALK_CACHED)
			return SLAT_OK;

		/* The exit: what follows may flush, or wait for a thread that does. */
		slat_end_access(vcpu);
		if (end == SLAT_WALK_PML_FULL) {
			slat_vcpu_count(&vcpu->stats.pml_full, 1);
			slat_pml_drain(vcpu->pml, vcpu->thread->agent);
			continue;
		}
		result = handle_fault(vcpu, SLAT_GPA(gpa), access);
		if (result == SLAT_RETRY)
			slat_back_off(retries++);
		else if (result != SLAT_OK)
			return result;
	}
}

enum slat_result slat_vcpu_pin(struct slat_vcpu *vcpu, struct slat_gpa gpa, unsigned int access,
			       void **pointer)
{
	if (access != SLAT_READ && access != SLAT_WRITE && access != SLAT_EXECUTE)
		return SLAT_BAD_ACCESS;
	return slat_begin_access(vcpu, gpa.value, access, pointer);
}

void slat_vcpu_unpin(struct slat_vcpu *vcpu)
{
	slat_end_access(vcpu);
}
