/* SPDX-License-Identifier: MIT */
/* What Intel's VMX and AMD's SVM share. */
#ifndef METAL_X86_H
#define METAL_X86_H

#include "arch/arch.h"

#define PAGE 4096U
#define BIT(number) (1UL << (number))

#define MSR_EFER 0xc0000080U
#define CR4_PAE BIT(5)
#define CR4_LA57 BIT(12)
/* Interrupts are on. None reaches the guest, but Bochs would not exit for one otherwise. */
#define FIRST_RFLAGS (BIT(9) | BIT(1))
#define HLT_BYTES 1U

/* Selectors of start.S. */
#define CODE_SELECTOR 0x08U
#define DATA_SELECTOR 0x10U

/* As switch.S has them. */
struct registers {
	uint64_t rax;
	uint64_t others[13];
	uint64_t rdi;
};

struct __attribute__((packed)) table_pointer {
	uint16_t limit;
	uint64_t base;
};

struct vendor {
	struct machine (*probe)(void);
	/* @cr3 has the guest's own page tables. */
	void (*create_vcpu)(size_t cpu, const struct vcpu_config *config, uint64_t cr3);
	/* Drops this CPU's translations first, if @flush. */
	struct exit (*run_vcpu)(size_t cpu, bool flush);
};

extern const struct vendor vmx, svm;

/* Maps the first and the last GiB that the guest can address, and returns its CR3. */
uint64_t x86_make_guest_tables(unsigned int address_bits);

/* Around each run_vcpu(). The first returns whether that must flush. */
bool x86_before_entry(size_t cpu);
void x86_after_exit(size_t cpu);

/* Returns once each CPU that was in the guest has come out of its run_vcpu(). */
void x86_kick_all(void);

/* Interrupts are off but in x86_take_interrupts(). One makes a CPU leave the guest. */
void x86_interrupt(size_t cpu);
void x86_take_interrupts(void);

/* For start.S. */
void x86_set_up_cpu(void);
extern void (*x86_second_entry)(void);

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

static inline struct cpuid cpuid(uint32_t leaf)
{
	struct cpuid out;

	__asm__("cpuid"
		: "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
		: "a"(leaf), "c"(0));
	return out;
}

static inline uint64_t read_msr(uint32_t msr)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (uint64_t)high << 32 | low;
}

static inline void write_msr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

#define read_cr(number)                                                                            \
	({                                                                                         \
		uint64_t value_;                                                                   \
		__asm__ volatile("mov %%cr" #number ", %0" : "=r"(value_));                        \
		value_;                                                                            \
	})

#endif
