/* SPDX-License-Identifier: MIT */
/* AMD's SVM, with nested page tables. */
#include "runtime/console.h"
#include "x86.h"

#define CPUID_NPT BIT(0)
#define CPUID_1_GIB_PAGES BIT(26)
#define EFER_SVME BIT(12)
#define MSR_HOST_SAVE_AREA 0xc0010117U
#define MSR_PAT 0x277U

#define INTERCEPT_INTERRUPT BIT(0)
#define INTERCEPT_HLT BIT(24)
#define INTERCEPT_SHUTDOWN BIT(31)
#define INTERCEPT_VMRUN BIT(0)
#define HOST_MASKS_INTERRUPTS BIT(24)
#define FLUSH_EVERYTHING 1U

#define SVM_EXIT_INTERRUPT 0x60U
#define SVM_EXIT_HLT 0x78U
#define SVM_EXIT_NESTED_FAULT 0x400U
#define FAULT_WRITE BIT(1)
#define FAULT_FETCH BIT(4)

struct segment {
	uint16_t selector, attributes;
	uint32_t limit;
	uint64_t base;
};

/* The fields that we use, each at its offset in the VMCB. */
#define AT(offset, type, name)                                                                     \
	struct {                                                                                   \
		char before_##name[(offset)];                                                      \
		type name;                                                                         \
	}

union vmcb {
	AT(0x00c, uint32_t, intercepts);
	AT(0x010, uint32_t, svm_intercepts);
	AT(0x058, uint32_t, asid);
	AT(0x05c, uint8_t, tlb_control);
	AT(0x060, uint64_t, interrupt_control);
	AT(0x070, uint64_t, exit_code);
	AT(0x078, uint64_t, fault_cause);
	AT(0x080, uint64_t, fault_gpa);
	AT(0x090, uint64_t, nested_paging);
	AT(0x0b0, uint64_t, nested_cr3);
	AT(0x410, struct segment, cs);
	AT(0x420, struct segment, ss);
	AT(0x4d0, uint64_t, efer);
	AT(0x548, uint64_t, cr4);
	AT(0x550, uint64_t, cr3);
	AT(0x558, uint64_t, cr0);
	AT(0x570, uint64_t, rflags);
	AT(0x578, uint64_t, rip);
	AT(0x5d8, uint64_t, rsp);
	AT(0x668, uint64_t, pat);
	char page[PAGE];
};

static struct {
	_Alignas(PAGE) union vmcb vmcb;
	char host_save_area[PAGE];
	struct registers registers;
} vcpus[CPUS];

void svm_switch(struct registers *guest);

static struct machine probe(void)
{
	require(cpuid(0x8000000a).edx & CPUID_NPT, "this CPU has no nested paging");
	return (struct machine){
		.name = "NPT",
		.format = SLAT_FORMAT_CONFIG(SLAT_FORMAT_NPT,
					     .guest_bits = read_cr(4) & CR4_LA57 ? 57 : 48),
		.leaf_sizes = cpuid(0x80000001).edx & CPUID_1_GIB_PAGES ? 3 : 2,
	};
}

static void create_vcpu(size_t cpu, const struct vcpu_config *config, uint64_t cr3)
{
	union vmcb *vmcb = &vcpus[cpu].vmcb;

	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_SVME);
	write_msr(MSR_HOST_SAVE_AREA, (uintptr_t)vcpus[cpu].host_save_area);

	vmcb->intercepts = INTERCEPT_INTERRUPT | INTERCEPT_HLT | INTERCEPT_SHUTDOWN;
	vmcb->svm_intercepts = INTERCEPT_VMRUN;
	vmcb->interrupt_control = HOST_MASKS_INTERRUPTS;
	vmcb->asid = (uint32_t)config->registers.vmid;
	vmcb->nested_paging = true;
	vmcb->nested_cr3 = config->registers.root;

	vmcb->cs = (struct segment){ CODE_SELECTOR, 0xa9b, ~0U, 0 };
	vmcb->ss = (struct segment){ DATA_SELECTOR, 0xc93, ~0U, 0 };
	vmcb->efer = read_msr(MSR_EFER);
	vmcb->pat = read_msr(MSR_PAT);
	vmcb->cr0 = read_cr(0);
	vmcb->cr3 = cr3;
	vmcb->cr4 = CR4_PAE;
	vmcb->rflags = FIRST_RFLAGS;
	vmcb->rip = (uintptr_t)config->entry;
	vmcb->rsp = (uintptr_t)config->stack_top - sizeof(void *);
	vcpus[cpu].registers.rdi = (uintptr_t)config->argument;
	vcpus[cpu].registers.rax = (uintptr_t)vmcb;
}

static unsigned int access_of(uint64_t cause)
{
	return cause & FAULT_FETCH ? SLAT_EXECUTE : cause & FAULT_WRITE ? SLAT_WRITE : SLAT_READ;
}

static struct exit run_vcpu(size_t cpu, bool flush)
{
	union vmcb *vmcb = &vcpus[cpu].vmcb;

	vmcb->tlb_control = flush ? FLUSH_EVERYTHING : 0;
	svm_switch(&vcpus[cpu].registers);

	switch (vmcb->exit_code) {
	case SVM_EXIT_NESTED_FAULT:
		return fault_exit(vmcb->fault_gpa, access_of(vmcb->fault_cause));
	case SVM_EXIT_HLT:
		vmcb->rip += HLT_BYTES;
		return (struct exit){ .reason = EXIT_PAUSE };
	case SVM_EXIT_INTERRUPT:
		return (struct exit){ .reason = EXIT_HANDLED };
	default:
		fail("SVM exit 0x%lx at 0x%lx", vmcb->exit_code, vmcb->rip);
	}
}

const struct vendor svm = { probe, create_vcpu, run_vcpu };
