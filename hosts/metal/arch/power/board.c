/* SPDX-License-Identifier: MIT */
/* QEMU's PowerNV board: a UART and an IPMI controller, both on its LPC bus. */
#include "arch/arch.h"
#include "runtime/sync.h"

#define LPC_PORTS 0x60300d0010000UL

enum port {
	IPMI_CONTROL = 0xe4,
	IPMI_BUFFER = 0xe5,
	UART_DATA = 0x3f8,
};

#define IPMI_START_WRITING 1U
#define IPMI_SEND 4U

/* The second CPU has been watching it since power-on. */
extern void (*second_entry)(void);

static void out(enum port port, uint8_t byte)
{
	__asm__ volatile("sync; stbcix %0, 0, %1" : : "r"(byte), "r"(LPC_PORTS + port) : "memory");
}

void arch_start_second_cpu(void (*entry)(void))
{
	store(second_entry, entry);
}

void arch_put_char(char character)
{
	out(UART_DATA, (uint8_t)character);
}

void arch_power_off(void)
{
	/* Its length; a chassis request; a sequence number; chassis control; power down. */
	static const uint8_t message[] = { 4, 0, 0, 2, 0 };

	out(IPMI_CONTROL, IPMI_START_WRITING);
	for (size_t i = 0; i < sizeof(message); i++)
		out(IPMI_BUFFER, message[i]);
	out(IPMI_CONTROL, IPMI_SEND);
	for (;;)
		continue;
}
