/* SPDX-License-Identifier: MIT */
/* All that differs between machines. Each folder beside this file implements it. */
#ifndef METAL_ARCH_H
#define METAL_ARCH_H

#include <slat/tree.h>

#include "runtime/options.h"

#define CPUS 2U
/* The tag of the guest's translations: its VPID, ASID, VMID or LPID. */
#define VMID 1UL

struct machine {
	const char *name;
	struct slat_format_config format;
	/* As in slat_tree_config: 0 means all that the format has. */
	unsigned int leaf_sizes;
	/* How wide a guest-physical address can be, on this CPU and in this format. */
	unsigned int guest_address_bits;
	/* Passes what every CPU has logged so far to on_pml(). NULL without PML. */
	void (*collect_pml)(void);
};

/* Starting. The hypervisor's own addresses are physical ones. */

/* The program. CPU 0 comes here at power-on, with a stack and cleared variables. */
_Noreturn void metal_main(void);

/* Finds out what the CPUs can do, within the boot options. */
struct machine arch_probe(const struct options *options);

void arch_start_second_cpu(void (*entry)(void));

/* Running a guest. Each CPU has one vCPU, and @cpu is always the caller's own number. */

struct vcpu_config {
	struct slat_registers registers;
	/* The guest starts in entry(argument), with addresses that are guest-physical. */
	void (*entry)(void *argument);
	void *argument;
	void *stack_top;
	/* Gets the pages that @cpu has logged. It must not wait for the lock. */
	void (*on_pml)(size_t cpu, const struct slat_gpa *pages, size_t count);
};

struct exit {
	enum {
		EXIT_FAULT,
		/* The guest called arch_guest_pause(). */
		EXIT_PAUSE,
		/* The machine had business of its own. */
		EXIT_HANDLED,
	} reason;
	/* Of a fault. */
	struct slat_gpa gpa;
	unsigned int access;
};

static inline struct exit fault_exit(uint64_t gpa, unsigned int access)
{
	return (struct exit){ EXIT_FAULT, SLAT_GPA(gpa), access };
}

void arch_create_vcpu(size_t cpu, const struct vcpu_config *config);

/* Runs the guest from where it stopped until its next exit. */
struct exit arch_run_vcpu(size_t cpu);

/* TLBs and caches, as slat/host.h describes them. */

void arch_flush(const struct slat_flush *stale);
void arch_flush_local(const struct slat_flush *stale);
void arch_maintain_caches(struct slat_hpa start, uint64_t bytes, unsigned int work);

/* Inside the guest */

void arch_guest_pause(void);

/* A function that returns its argument plus one, and can be copied anywhere. */
extern const char arch_increment[], arch_increment_end[];

/* Devices */

/* Only on arm64 and RISC-V: a store here prints a character. */
extern volatile uint8_t *const arch_uart;

void arch_put_char(char character);
_Noreturn void arch_power_off(void);

#endif
