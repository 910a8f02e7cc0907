/* SPDX-License-Identifier: MIT */
/* QEMU's virt board: a PL011 UART, and PSCI for power. */
#include "arch/arch.h"
#include "runtime/console.h"

#define PSCI_CPU_ON 0xc4000003UL
#define PSCI_SYSTEM_OFF 0x84000008UL

volatile uint8_t *const arch_uart = (uint8_t *)0x09000000;

void second_cpu(void);

static uint64_t psci(uint64_t function, uint64_t first, uint64_t second, uint64_t third)
{
	register uint64_t x0 __asm__("x0") = function;
	register uint64_t x1 __asm__("x1") = first;
	register uint64_t x2 __asm__("x2") = second;
	register uint64_t x3 __asm__("x3") = third;

	__asm__ volatile("dsb sy; smc #0" : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3) : : "memory");
	return x0;
}

void arch_start_second_cpu(void (*entry)(void))
{
	require(!psci(PSCI_CPU_ON, 1, (uintptr_t)second_cpu, (uintptr_t)entry),
		"there is no second CPU");
}

void arch_put_char(char character)
{
	*arch_uart = (uint8_t)character;
}

void arch_power_off(void)
{
	for (;;)
		psci(PSCI_SYSTEM_OFF, 0, 0, 0);
}
