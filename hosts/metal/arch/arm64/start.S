/* SPDX-License-Identifier: MIT */
/* From the loader to C, at EL2; and into the guest and out again. */
/* Attribute 0 is for devices, and 1 for write-back memory. */
#define MAIR		0xff00
/* 32 address bits in 4 KiB granules, with cacheable, inner-shareable walks. */
#define TCR		0x80803520
/* The MMU and both caches on. Atomic operations need that. */
#define SCTLR		0x30c51835
#define DEVICE_BLOCK	0x0040000000000441
#define MEMORY_BLOCK	0x745

/* Where struct registers has more than x0 to x30. */
#define PC		(31 * 8)

#define CALLEE_SAVED	19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
#define ALL_BUT_X0	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, CALLEE_SAVED

	.section .text.start, "ax"
	.globl	start
start:
	ldr	x1, =first_stack_top
	bl	set_up_cpu
	ldr	x0, =bss_start
	mov	x1, #0
	ldr	x2, =bss_end
	sub	x2, x2, x0
	bl	memset
	b	metal_main

	/* PSCI passes the function to run in x0. */
	.globl	second_cpu
second_cpu:
	ldr	x1, =second_stack_top
	bl	set_up_cpu
	br	x0

set_up_cpu:
	mov	sp, x1
	ldr	x1, =vectors
	msr	vbar_el2, x1
	ldr	x1, =MAIR
	msr	mair_el2, x1
	ldr	x1, =TCR
	msr	tcr_el2, x1
	ldr	x1, =own_table
	msr	ttbr0_el2, x1
	tlbi	alle2
	dsb	nsh
	isb
	ldr	x1, =SCTLR
	msr	sctlr_el2, x1
	isb
	ret

	/* void switch_to_guest(struct registers *guest) */
	.text
	.globl	switch_to_guest
switch_to_guest:
	sub	sp, sp, #32 * 8
	.irp	n, CALLEE_SAVED
	str	x\n, [sp, #\n * 8]
	.endr
	str	x0, [sp]
	ldp	x1, x2, [x0, #PC]
	msr	elr_el2, x1
	msr	spsr_el2, x2
	.irp	n, ALL_BUT_X0, 0
	ldr	x\n, [x0, #\n * 8]
	.endr
	eret

back_to_host:
	str	x0, [sp, #8]
	ldr	x0, [sp]
	.irp	n, ALL_BUT_X0
	str	x\n, [x0, #\n * 8]
	.endr
	ldr	x1, [sp, #8]
	str	x1, [x0]
	mrs	x1, elr_el2
	mrs	x2, spsr_el2
	stp	x1, x2, [x0, #PC]
	.irp	n, CALLEE_SAVED
	ldr	x\n, [sp, #\n * 8]
	.endr
	add	sp, sp, #32 * 8
	ret

	/* The ninth is for a synchronous exception from the guest. */
	.balign	2048
vectors:
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8
	.balign	128
	.if	\n == 8
	b	back_to_host
	.else
	b	unexpected_exception
	.endif
	.endr

	.globl	arch_guest_pause
arch_guest_pause:
	hvc	#0
	ret

	.globl	arch_increment, arch_increment_end
arch_increment:
	add	x0, x0, #1
	ret
arch_increment_end:

	/* The hypervisor's own translation: a GiB of devices and two of RAM, where they are. */
	.data
	.balign	4096
own_table:
	.quad	DEVICE_BLOCK, 0x40000000 + MEMORY_BLOCK, 0x80000000 + MEMORY_BLOCK, 0
