/* SPDX-License-Identifier: MIT */
/* QEMU's virt board: a 16550 UART, a device that switches it off, and harts 0 and 1. */
#include "arch/arch.h"
#include "runtime/console.h"
#include "sbi.h"

#define FINISHER (*(volatile uint32_t *)0x100000)
#define FINISHER_POWER_OFF 0x5555U

volatile uint8_t *const arch_uart = (uint8_t *)0x10000000;

/* Either may win the firmware's lottery, and becomes CPU 0. */
uint64_t first_hart;

void second_cpu(void);
extern void (*second_entry)(void);

void arch_start_second_cpu(void (*entry)(void))
{
	__atomic_store_n(&second_entry, entry, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	require(!sbi(SBI_HART_STATE, SBI_HART_START, !first_hart, (uintptr_t)second_cpu),
		"there is no second CPU");
}

void arch_put_char(char character)
{
	*arch_uart = (uint8_t)character;
}

void arch_power_off(void)
{
	for (;;)
		FINISHER = FINISHER_POWER_OFF;
}
