/* SPDX-License-Identifier: MIT */
/*
 * Choosing VMX or SVM, and the shootdown. Neither can flush another CPU: it has to be made to leave
 * the guest, and flushes itself on its way back in.
 */
#include "runtime/console.h"
#include "runtime/layout.h"
#include "runtime/sync.h"
#include "x86.h"

#define CPUID_VMX BIT(5)
#define CPUID_SVM BIT(2)
/* The guest's virtual addresses are its physical ones, and must be canonical. */
#define MAX_ADDRESS_BITS 47U

/* Present, writable and accessed; and for a 2 MiB page, dirty. */
#define GUEST_TABLE 0x23U
#define GUEST_HUGE_PAGE 0xe3U

static const struct vendor *vendor;

static struct {
	/* Entries and exits together, so it is odd while the CPU may be in the guest. */
	uint64_t crossings;
	bool must_flush;
} cpus[CPUS];

GUEST_DATA static _Alignas(PAGE) uint64_t guest_root[512], guest_tables[2][2][512];

/* A 64-bit guest cannot run without paging. This gives it one GiB at its own address. */
static void map_in_guest(uint64_t address, uint64_t tables[2][512])
{
	guest_root[address >> 39] = (uintptr_t)tables[0] | GUEST_TABLE;
	tables[0][address >> 30 & 511] = (uintptr_t)tables[1] | GUEST_TABLE;
	for (uint64_t i = 0; i < 512; i++)
		tables[1][i] = (address + i * 2 * MIB) | GUEST_HUGE_PAGE;
}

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

	map_in_guest(0, guest_tables[0]);
	map_in_guest(BIT(machine.guest_address_bits) - GIB, guest_tables[1]);
	return machine;
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config)
{
	store(cpus[cpu].must_flush, true);
	vendor->create_vcpu(cpu, config, (uintptr_t)guest_root);
}

/*
 * This counts the entry and then reads must_flush; arch_flush() does the reverse. So either this
 * flushes, or that sends an interrupt, which stays pending until it has ended the guest's run.
 */
struct exit arch_run_vcpu(size_t cpu)
{
	struct exit exit;

	increment(cpus[cpu].crossings);
	exit = vendor->run_vcpu(cpu, exchange(cpus[cpu].must_flush, false));
	increment(cpus[cpu].crossings);
	x86_take_interrupts();
	return exit;
}

/* A CPU that is outside the guest is not waited for, so it may be waiting for the lock. */
void x86_kick_all(void)
{
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		const uint64_t crossings = load(cpus[cpu].crossings);

		if (crossings % 2) {
			x86_interrupt(cpu);
			wait_until(load(cpus[cpu].crossings) != crossings);
		}
	}
}

/* Neither vendor can flush by guest-physical address. */
void arch_flush(const struct slat_flush *stale)
{
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		store(cpus[cpu].must_flush, true);
	x86_kick_all();
}

/* A fault has already dropped the translation that caused it. */
void arch_flush_local(const struct slat_flush *stale)
{
}

/* Both caches are coherent. */
void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work)
{
}
