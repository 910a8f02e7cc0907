/* SPDX-License-Identifier: MIT */
/* Running a guest, by VMX or by SVM. */
#include "runtime/console.h"
#include "x86.h"

#define CPUID_VMX BIT(5)
#define CPUID_SVM BIT(2)
/* The guest's virtual addresses are its physical ones, and must be canonical. */
#define MAX_ADDRESS_BITS 47U

static const struct vendor *vendor;
static uint64_t guest_cr3;

struct machine arch_probe(const struct options *options)
{
	const unsigned int physical_bits = cpuid(0x80000008).eax & 0xff;
	struct machine machine;

	require(!options->page_kib && !options->address_bits && !options->no_dirty_bits,
		"on x86 the CPU decides page-kib, address-bits and dirty-bits");
	require(cpuid(1).ecx & CPUID_VMX || cpuid(0x80000001).ecx & CPUID_SVM,
		"this CPU has neither VMX nor SVM");
	require(physical_bits >= 40, "this CPU has fewer than 40 address bits");
	vendor = cpuid(1).ecx & CPUID_VMX ? &vmx : &svm;
	machine = vendor->probe();
	machine.format.host_bits = physical_bits;
	machine.guest_address_bits =
		physical_bits < MAX_ADDRESS_BITS ? physical_bits : MAX_ADDRESS_BITS;
	guest_cr3 = x86_make_guest_tables(machine.guest_address_bits);
	return machine;
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config)
{
	vendor->create_vcpu(cpu, config, guest_cr3);
}

struct exit arch_run_vcpu(size_t cpu)
{
	const struct exit exit = vendor->run_vcpu(cpu, x86_before_entry(cpu));

	x86_after_exit(cpu);
	return exit;
}
