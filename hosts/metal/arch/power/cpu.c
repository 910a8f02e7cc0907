/* SPDX-License-Identifier: MIT */
/* Running a guest as a radix partition. */
#include "arch/arch.h"
#include "registers.h"
#include "runtime/console.h"
#include "runtime/layout.h"

#define LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

/* Radix, with process tables; and the byte order of the guest's interrupts. */
#define LPCR (0x500000UL | (LITTLE_ENDIAN ? 0x2000000 : 0))
/* 64 bits, machine checks on, the guest's own MMU off; and its byte order. */
#define GUEST_MSR (0x8000000000001000UL | LITTLE_ENDIAN)
#define MINIMAL_FRAME 32U

#define HDSISR_STORE 0x02000000U
#define HDSISR_BAD_TREE 0x00080000U

#define get(spr)                                                                                   \
	({                                                                                         \
		uint64_t value_;                                                                   \
		__asm__ volatile("mfspr %0, %1" : "=r"(value_) : "i"(spr));                        \
		value_;                                                                            \
	})

#define set(spr, value) __asm__ volatile("mtspr %0, %1; isync" : : "i"(spr), "r"(value) : "memory")

/* As start.S has them. */
static struct registers {
	uint64_t r[32];
	uint64_t pc, msr, lr, ctr, cr, xer;
	uint64_t host_r1;
} vcpus[CPUS];

/* Two words for each LPID. Both tables have the least size, which is encoded as 0. */
static _Alignas(4 * KIB) uint64_t partition_table[256][2], process_table[256][2];

uint64_t switch_to_guest(struct registers *guest);
_Noreturn void unexpected_interrupt(uint64_t vector);

static uint64_t big_endian(uint64_t word)
{
	return LITTLE_ENDIAN ? slat_reverse_bytes(word) : word;
}

struct machine arch_probe(const struct options *options)
{
	return (struct machine){
		.name = LITTLE_ENDIAN ? "POWER radix, little-endian" : "POWER radix, big-endian",
		.format =
			SLAT_FORMAT_CONFIG(SLAT_FORMAT_RADIX, .guest_bits = options->address_bits,
					   .page_bytes = options->page_kib << 10,
					   .flags = options->no_dirty_bits ? SLAT_FORMAT_NO_AD : 0),
		.guest_address_bits = 52,
	};
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config)
{
	const struct slat_registers *tree = &config->registers;
	struct registers *guest = &vcpus[cpu];

	/* Entry 0 is the host's. Its MMU is off, but the entry must still say radix. */
	for (size_t lpid = 0; cpu == 0 && lpid <= tree->vmid; lpid += tree->vmid) {
		partition_table[lpid][0] = big_endian(tree->root);
		partition_table[lpid][1] = big_endian(tree->control | (uintptr_t)process_table);
	}
	__asm__ volatile("ptesync" : : : "memory");
	set(SPR_PTCR, partition_table);
	set(SPR_LPCR, LPCR);
	set(SPR_LPIDR, tree->vmid);

	guest->pc = guest->r[12] = (uintptr_t)config->entry;
	guest->r[1] = (uintptr_t)config->stack_top - MINIMAL_FRAME;
	guest->r[3] = (uintptr_t)config->argument;
	guest->msr = GUEST_MSR;
}

struct exit arch_run_vcpu(size_t cpu)
{
	const uint64_t vector = switch_to_guest(&vcpus[cpu]);

	if (vector == VECTOR_SYSTEM_CALL)
		return (struct exit){ .reason = EXIT_PAUSE };
	if (vector == VECTOR_FETCH_FAULT)
		return fault_exit(get(SPR_ASDR), SLAT_EXECUTE);
	require(!(get(SPR_HDSISR) & HDSISR_BAD_TREE), "the CPU refuses the tree's shape");
	return fault_exit(get(SPR_ASDR), get(SPR_HDSISR) & HDSISR_STORE ? SLAT_WRITE : SLAT_READ);
}

void unexpected_interrupt(uint64_t vector)
{
	fail("interrupt 0x%lx; the last exit was at 0x%lx", vector, get(SPR_HSRR0));
}
