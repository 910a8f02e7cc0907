/* SPDX-License-Identifier: MIT */
/* The PC: its serial port, its local APICs, and how an emulator switches it off. */
#include "runtime/console.h"
#include "runtime/sync.h"
#include "x86.h"

enum port {
	PIC_1_MASK = 0x21,
	PIC_2_MASK = 0xa1,
	QEMU_EXIT = 0xf4,
	UART_DATA = 0x3f8,
	UART_LINE_CONTROL = 0x3fb,
	UART_LINE_STATUS = 0x3fd,
	BOCHS_EXIT = 0x8900,
};

#define UART_DIVISOR_LATCH 0x80
#define UART_8_BITS 0x03
#define UART_ALL_SENT 0x40

#define APIC(offset) (*(volatile uint32_t *)(0xfee00000UL + (offset)))
#define APIC_END_OF_INTERRUPT APIC(0xb0)
#define APIC_SPURIOUS APIC(0xf0)
#define APIC_COMMAND APIC(0x300)
#define APIC_DESTINATION APIC(0x310)
#define APIC_ENABLE 0x1ffU
#define APIC_FIXED 0x4000U
#define APIC_INIT 0x4500U
#define APIC_START_AT_RESET_PAGE 0x46ffU

/* The vectors below it are exceptions. */
#define KICK_VECTOR 32U
#define INTERRUPT_GATE 0x8e00U

struct gate {
	uint16_t offset_low, selector, type, offset_middle;
	uint64_t offset_high;
};

void (*x86_second_entry)(void);

static void out(enum port port, uint8_t byte)
{
	__asm__ volatile("outb %0, %1" : : "a"(byte), "d"((uint16_t)port));
}

static uint8_t in(enum port port)
{
	uint8_t byte;

	__asm__ volatile("inb %1, %0" : "=a"(byte) : "d"((uint16_t)port));
	return byte;
}

void arch_put_char(char character)
{
	out(UART_DATA, (uint8_t)character);
	wait_until(in(UART_LINE_STATUS)&UART_ALL_SENT);
}

void arch_power_off(void)
{
	out(QEMU_EXIT, 0);
	for (const char *letter = "Shutdown"; *letter; letter++)
		out(BOCHS_EXIT, (uint8_t)*letter);
	for (;;)
		__asm__ volatile("hlt");
}

static void send(size_t cpu, uint32_t command)
{
	/* What the other CPU is to see must be in memory first. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	APIC_DESTINATION = (uint32_t)cpu << 24;
	APIC_COMMAND = command;
}

void x86_interrupt(size_t cpu)
{
	send(cpu, APIC_FIXED | KICK_VECTOR);
}

void x86_take_interrupts(void)
{
	__asm__ volatile("sti; nop; cli");
}

void arch_start_second_cpu(void (*entry)(void))
{
	static volatile unsigned int delay;

	x86_second_entry = entry;
	send(1, APIC_INIT);
	for (delay = 0; delay < 10000; delay++)
		continue;
	send(1, APIC_START_AT_RESET_PAGE);
}

__attribute__((interrupt)) static void on_kick(void *frame)
{
	APIC_END_OF_INTERRUPT = 0;
}

static void on_exception(void)
{
	fail("an exception in the hypervisor");
}

static void set_up_board(struct gate *gates)
{
	out(PIC_1_MASK, 0xff);
	out(PIC_2_MASK, 0xff);
	out(UART_LINE_CONTROL, UART_DIVISOR_LATCH);
	out(UART_DATA, 1);
	out(UART_LINE_CONTROL, UART_8_BITS);

	for (unsigned int vector = 0; vector <= KICK_VECTOR; vector++) {
		const uintptr_t handler =
			vector == KICK_VECTOR ? (uintptr_t)on_kick : (uintptr_t)on_exception;

		gates[vector] = (struct gate){ (uint16_t)handler, CODE_SELECTOR, INTERRUPT_GATE,
					       (uint16_t)(handler >> 16), 0 };
	}
}

void x86_set_up_cpu(void)
{
	static struct gate gates[KICK_VECTOR + 1];
	const struct table_pointer idt = { sizeof(gates) - 1, (uintptr_t)gates };

	if (!x86_second_entry)
		set_up_board(gates);
	__asm__ volatile("lidt %0" : : "m"(idt) : "memory");
	APIC_SPURIOUS = APIC_ENABLE;
}
