/* SPDX-License-Identifier: MIT */
/* Intel's VMX, with EPT, and with its accessed and dirty bits and PML where the CPU has them. */
#include "runtime/console.h"
#include "vmcs.h"
#include "x86.h"

static struct vcpu {
	_Alignas(PAGE) uint32_t vmxon_region[PAGE / 4];
	uint32_t vmcs[PAGE / 4];
	struct slat_gpa pml[PML_ENTRIES];
	struct registers registers;
	bool launched;
	void (*on_pml)(size_t cpu, const struct slat_gpa *pages, size_t count);
} vcpus[CPUS];

static bool has_pml;

/* Returns false if the CPU refused to enter. */
bool vmx_switch(struct registers *guest, bool launched);

static uint64_t get(enum vmcs_field field)
{
	uint64_t value;

	__asm__ volatile("vmread %1, %0" : "=r"(value) : "r"((uint64_t)field) : "cc");
	return value;
}

static void set(enum vmcs_field field, uint64_t value)
{
	bool done;

	__asm__ volatile("vmwrite %1, %2" : "=@cca"(done) : "r"(value), "r"((uint64_t)field));
	require(done, "cannot write VMCS field 0x%lx", (uint64_t)field);
}

/* The MSR's low half has the controls that must be set, and its high half those that may be. */
static void set_controls(enum vmcs_field field, enum vmx_msr msr, uint64_t wanted)
{
	set(field, (uint32_t)read_msr(msr) | wanted);
}

static bool has_secondary_control(uint64_t control)
{
	return read_msr(MSR_VMX_CPU_CONTROLS) >> 32 & CPU_USE_SECONDARY &&
	       read_msr(MSR_VMX_SECONDARY_CONTROLS) >> 32 & control;
}

static struct machine probe(void)
{
	uint64_t features;
	bool has_bits;

	require(has_secondary_control(SECONDARY_EPT), "this CPU has no EPT");
	features = read_msr(MSR_VMX_EPT_FEATURES);
	has_bits = features & EPT_HAS_ACCESSED_DIRTY;
	has_pml = has_bits && has_secondary_control(SECONDARY_PML);
	return (struct machine){
		.name = "EPT",
		.format = SLAT_FORMAT_CONFIG(SLAT_FORMAT_EPT,
					     .flags = has_bits ? 0 : SLAT_FORMAT_NO_AD),
		.leaf_sizes = features & EPT_HAS_1_GIB_PAGES ? 3 : 2,
		/* Every exit drains the buffer. */
		.collect_pml = has_pml ? x86_kick_all : NULL,
	};
}

static void enter_vmx_operation(struct vcpu *vcpu)
{
	const uintptr_t region = (uintptr_t)vcpu->vmxon_region;
	const uintptr_t vmcs = (uintptr_t)vcpu->vmcs;

	if (!(read_msr(MSR_FEATURE_CONTROL) & FEATURE_CONTROL_LOCKED))
		write_msr(MSR_FEATURE_CONTROL, FEATURE_CONTROL_VMX | FEATURE_CONTROL_LOCKED);
	__asm__ volatile("mov %0, %%cr4" : : "r"(read_cr(4) | CR4_VMXE));
	vcpu->vmxon_region[0] = vcpu->vmcs[0] = (uint32_t)read_msr(MSR_VMX_BASIC);
	__asm__ volatile("vmxon %0; vmclear %1; vmptrld %1" : : "m"(region), "m"(vmcs) : "memory");
}

static void describe_host(void)
{
	struct table_pointer gdt, idt;

	__asm__("sgdt %0; sidt %1" : "=m"(gdt), "=m"(idt));
	set(HOST_GDT, gdt.base);
	set(HOST_IDT, idt.base);
	set(HOST_CS, CODE_SELECTOR);
	set(HOST_SS, DATA_SELECTOR);
	/* It is never used, but must not be 0. */
	set(HOST_TR, DATA_SELECTOR);
	set(HOST_CR0, read_cr(0));
	set(HOST_CR3, read_cr(3));
	set(HOST_CR4, read_cr(4));
}

static void describe_guest(const struct vcpu_config *config, uint64_t cr3)
{
	for (enum segment segment = ES; segment <= TR; segment++)
		set(GUEST_SEGMENT_RIGHTS + 2 * segment, SEGMENT_UNUSABLE);
	set(GUEST_SEGMENT_RIGHTS + 2 * CS, SEGMENT_CODE_64);
	set(GUEST_SEGMENT_RIGHTS + 2 * TR, SEGMENT_BUSY_TASK);
	set(GUEST_CR0, read_cr(0));
	set(GUEST_CR3, cr3);
	set(GUEST_CR4, CR4_PAE | CR4_VMXE);
	set(GUEST_RFLAGS, FIRST_RFLAGS);
	set(GUEST_RIP, (uintptr_t)config->entry);
	set(GUEST_RSP, (uintptr_t)config->stack_top - sizeof(void *));
	set(LINK_POINTER, ~0UL);
}

static void create_vcpu(size_t cpu, const struct vcpu_config *config, uint64_t cr3)
{
	struct vcpu *vcpu = &vcpus[cpu];

	enter_vmx_operation(vcpu);
	describe_host();
	describe_guest(config, cr3);
	vcpu->registers.rdi = (uintptr_t)config->argument;

	set_controls(PIN_CONTROLS, MSR_VMX_PIN_CONTROLS, PIN_EXIT_ON_INTERRUPT);
	set_controls(CPU_CONTROLS, MSR_VMX_CPU_CONTROLS, CPU_EXIT_ON_HLT | CPU_USE_SECONDARY);
	set_controls(SECONDARY_CONTROLS, MSR_VMX_SECONDARY_CONTROLS,
		     SECONDARY_EPT | SECONDARY_VPID | (has_pml ? SECONDARY_PML : 0));
	set_controls(EXIT_CONTROLS, MSR_VMX_EXIT_CONTROLS, EXIT_TO_64_BITS);
	set_controls(ENTRY_CONTROLS, MSR_VMX_ENTRY_CONTROLS, ENTRY_TO_64_BITS);
	set(VPID, config->registers.vmid);
	set(EPT_POINTER, config->registers.root);

	if (has_pml) {
		vcpu->on_pml = config->on_pml;
		set(PML_ADDRESS, (uintptr_t)vcpu->pml);
		set(PML_INDEX, PML_ENTRIES - 1);
	}
}

static void invalidate_ept(void)
{
	const uint64_t descriptor[2] = { get(EPT_POINTER), 0 };
	bool done;

	__asm__ volatile("invept %1, %2"
			 : "=@cca"(done)
			 : "m"(descriptor), "r"(INVEPT_ONE_CONTEXT)
			 : "memory");
	require(done, "INVEPT failed");
}

/* The CPU fills the buffer from its end, and the 16-bit index wraps when it is full. */
static void drain_pml(size_t cpu)
{
	const size_t first = (uint16_t)(get(PML_INDEX) + 1);

	vcpus[cpu].on_pml(cpu, vcpus[cpu].pml + first, PML_ENTRIES - first);
	set(PML_INDEX, PML_ENTRIES - 1);
}

static unsigned int access_of(uint64_t cause)
{
	if (cause & VIOLATION_FETCH)
		return SLAT_EXECUTE;
	return cause & VIOLATION_WRITE ? SLAT_WRITE : SLAT_READ;
}

static struct exit run_vcpu(size_t cpu, bool flush)
{
	struct vcpu *vcpu = &vcpus[cpu];

	if (flush)
		invalidate_ept();
	require(vmx_switch(&vcpu->registers, vcpu->launched), "VM entry failed with error %lu",
		get(INSTRUCTION_ERROR));
	vcpu->launched = true;
	if (has_pml)
		drain_pml(cpu);

	switch (get(EXIT_REASON)) {
	case VMX_EXIT_EPT_VIOLATION:
		return fault_exit(get(FAULT_GPA), access_of(get(EXIT_QUALIFICATION)));
	case VMX_EXIT_HLT:
		set(GUEST_RIP, get(GUEST_RIP) + HLT_BYTES);
		return (struct exit){ .reason = EXIT_PAUSE };
	case VMX_EXIT_INTERRUPT:
	case VMX_EXIT_PML_FULL:
		return (struct exit){ .reason = EXIT_HANDLED };
	default:
		fail("VMX exit %lu at 0x%lx", get(EXIT_REASON), get(GUEST_RIP));
	}
}

const struct vendor vmx = { probe, create_vcpu, run_vcpu };
