/* SPDX-License-Identifier: MIT */
/* Running a guest in VS mode, behind the G-stage. */
#include "arch/arch.h"
#include "runtime/console.h"

/* sret is to enter the guest, as its supervisor. */
#define HSTATUS_SPV 0x80UL
#define SSTATUS_SPP 0x100UL
#define ECALL_BYTES 4U

enum cause {
	CAUSE_GUEST_ECALL = 10,
	CAUSE_GUEST_FETCH_FAULT = 20,
	CAUSE_GUEST_LOAD_FAULT = 21,
	CAUSE_GUEST_STORE_FAULT = 23,
};

#define get(name)                                                                                  \
	({                                                                                         \
		uint64_t value_;                                                                   \
		__asm__ volatile("csrr %0, " #name : "=r"(value_));                                \
		value_;                                                                            \
	})

#define set(name, value) __asm__ volatile("csrw " #name ", %0" : : "r"(value) : "memory")

/* As start.S has them. */
static struct registers {
	uint64_t pc, ra, sp;
	uint64_t x3_to_x9[7];
	uint64_t a0;
	uint64_t x11_to_x31[21];
	uint64_t host_sp;
} vcpus[CPUS];

void switch_to_guest(struct registers *guest);
_Noreturn void unexpected_trap(void);

/* The device tree would tell what else the CPU has. QEMU's sets the A and D bits. */
struct machine arch_probe(const struct options *options)
{
	const unsigned int bits = options->address_bits ? options->address_bits : 41;

	return (struct machine){
		.name = "RISC-V",
		.format = SLAT_FORMAT_CONFIG(SLAT_FORMAT_RISCV, .guest_bits = bits,
					     .page_bytes = options->page_kib << 10,
					     .flags = options->no_dirty_bits ? SLAT_FORMAT_NO_DIRTY
									     : 0),
		/* QEMU 7.2 faults on any address with the top bit set. */
		.guest_address_bits = bits - 1,
	};
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config)
{
	set(hedeleg, 0UL);
	set(vsatp, 0UL);
	set(hgatp, config->registers.root);
	arch_flush_local(NULL);

	vcpus[cpu].pc = (uintptr_t)config->entry;
	vcpus[cpu].sp = (uintptr_t)config->stack_top;
	vcpus[cpu].a0 = (uintptr_t)config->argument;
}

struct exit arch_run_vcpu(size_t cpu)
{
	uint64_t gpa;

	set(hstatus, get(hstatus) | HSTATUS_SPV);
	set(sstatus, get(sstatus) | SSTATUS_SPP);
	switch_to_guest(&vcpus[cpu]);
	gpa = get(htval) << 2;

	switch (get(scause)) {
	case CAUSE_GUEST_FETCH_FAULT:
		return fault_exit(gpa, SLAT_EXECUTE);
	case CAUSE_GUEST_LOAD_FAULT:
		return fault_exit(gpa, SLAT_READ);
	case CAUSE_GUEST_STORE_FAULT:
		return fault_exit(gpa, SLAT_WRITE);
	case CAUSE_GUEST_ECALL:
		vcpus[cpu].pc += ECALL_BYTES;
		return (struct exit){ .reason = EXIT_PAUSE };
	default:
		unexpected_trap();
	}
}

void unexpected_trap(void)
{
	fail("trap %lu at 0x%lx, about 0x%lx", get(scause), get(sepc), get(stval));
}
