/* SPDX-License-Identifier: MIT */
/* Running a guest at EL1, behind stage 2. */
#include "arch/arch.h"
#include "runtime/console.h"
#include "runtime/layout.h"
#include "system.h"

/* A 64-bit guest; its memory is cacheable though its MMU is off; stage 2 is on. */
#define HCR_RW_DC_VM 0x80001001UL
#define SCTLR_EL1_MMU_OFF 0x30d00800UL
#define PSTATE_EL1_INTERRUPTS_MASKED 0x3c5UL

#define VTCR_HD (1UL << 22)

/* MIDR_EL1's implementer and part number. */
#define MIDR_MODEL 0xff00fff0UL
#define CORTEX_A55 0x4100d050UL
#define CORTEX_A510 0x4100d460UL
#define KRYO_3XX_SILVER 0x51008030UL
#define KRYO_4XX_SILVER 0x51008050UL

#define ESR_CLASS(esr) ((esr) >> 26 & 63)
#define CLASS_HVC 0x16U
#define CLASS_FETCH_ABORT 0x20U
#define CLASS_DATA_ABORT 0x24U
#define ESR_WRITE 0x40U
/* Less the level. Those from 4 to 12 are translation, access flag and permission faults. */
#define ESR_FAULT_KIND(esr) ((esr)&0x3c)
#define HPFAR_PAGE 0x00000ffffffffff0UL

/* As start.S has them. */
static struct registers {
	uint64_t x[31];
	uint64_t pc;
	uint64_t pstate;
} vcpus[CPUS];

void switch_to_guest(struct registers *guest);
_Noreturn void unexpected_exception(void);

static bool has_granule(unsigned int kib)
{
	const uint64_t features = get(id_aa64mmfr0_el1);

	if (kib == 16)
		return nibble(features, 20) != 0;
	return nibble(features, kib == 64 ? 24 : 28) != 15;
}

/* These advertise hardware dirty state, but can get it wrong. */
static bool has_broken_dirty_state(void)
{
	const uint64_t midr = get(midr_el1);

	switch (midr & MIDR_MODEL) {
	/* Erratum 1024718, in every revision. Qualcomm's two are built on the A55. */
	case CORTEX_A55:
	case KRYO_3XX_SILVER:
	case KRYO_4XX_SILVER:
		return true;
	/* Erratum 2051678, up to r0p2. */
	case CORTEX_A510:
		return nibble(midr, 20) == 0 && nibble(midr, 0) <= 2;
	default:
		return false;
	}
}

struct machine arch_probe(const struct options *options)
{
	static const unsigned int widths[] = { 32, 36, 40, 42, 44 };
	const unsigned int range = nibble(get(id_aa64mmfr0_el1), 0);
	const unsigned int host_bits = range < 5 ? widths[range] : 48;
	const unsigned int guest_bits = options->address_bits ? options->address_bits : host_bits;
	/* 1 if hardware sets the access flag, and 2 if it also manages dirty state. */
	const unsigned int updates = nibble(get(id_aa64mmfr1_el1), 0);
	struct machine machine = {
		.name = "arm64",
		.format = SLAT_FORMAT_CONFIG(SLAT_FORMAT_ARM64, .host_bits = host_bits,
					     .guest_bits = guest_bits,
					     .page_bytes = options->page_kib << 10),
		.guest_address_bits = guest_bits,
	};

	require(has_granule(options->page_kib), "this CPU has no pages of that size");
	if (!updates)
		machine.format.flags = SLAT_FORMAT_NO_AD;
	else if (updates == 1 || options->no_dirty_bits || has_broken_dirty_state())
		machine.format.flags = SLAT_FORMAT_NO_DIRTY;
	return machine;
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config)
{
	/* The first CPU chose the format, and big and little cores may be mixed. */
	require(!(config->registers.control & VTCR_HD) || !has_broken_dirty_state(),
		"CPU %lu has broken dirty state: boot with dirty-bits=off", cpu);
	set(vtcr_el2, config->registers.control);
	set(vttbr_el2, config->registers.root);
	set(hcr_el2, HCR_RW_DC_VM);
	set(sctlr_el1, SCTLR_EL1_MMU_OFF);
	set(sp_el1, config->stack_top);
	execute("isb; tlbi vmalls12e1; dsb nsh; isb");

	vcpus[cpu].x[0] = (uintptr_t)config->argument;
	vcpus[cpu].pc = (uintptr_t)config->entry;
	vcpus[cpu].pstate = PSTATE_EL1_INTERRUPTS_MASKED;
}

/* A permission fault need not fill in HPFAR_EL2, but then the guest's MMU, being off, tells. */
static uint64_t fault_address(uint64_t esr)
{
	if (ESR_FAULT_KIND(esr) == 12)
		return get(far_el2);
	return (get(hpfar_el2) & HPFAR_PAGE) << 8 | get(far_el2) % (4 * KIB);
}

struct exit arch_run_vcpu(size_t cpu)
{
	uint64_t esr;

	switch_to_guest(&vcpus[cpu]);
	esr = get(esr_el2);

	if (ESR_CLASS(esr) == CLASS_HVC)
		return (struct exit){ .reason = EXIT_PAUSE };
	if (ESR_FAULT_KIND(esr) < 4 || ESR_FAULT_KIND(esr) > 12)
		unexpected_exception();
	if (ESR_CLASS(esr) == CLASS_FETCH_ABORT)
		return fault_exit(fault_address(esr), SLAT_EXECUTE);
	if (ESR_CLASS(esr) == CLASS_DATA_ABORT)
		return fault_exit(fault_address(esr), esr & ESR_WRITE ? SLAT_WRITE : SLAT_READ);
	unexpected_exception();
}

void unexpected_exception(void)
{
	fail("exception 0x%lx at 0x%lx, about 0x%lx", get(esr_el2), get(elr_el2), get(far_el2));
}
