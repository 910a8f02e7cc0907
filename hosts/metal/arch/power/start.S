/* SPDX-License-Identifier: MIT */
/*
 * From power-on to C, in hypervisor real mode with no firmware; and into the guest and out again.
 * The image starts at address 0, so it holds the interrupt vectors.
 */
#include "registers.h"

/* Where struct registers has more than r0 to r31. */
#define PC		(32 * 8)
#define MSR		(33 * 8)
#define LR		(34 * 8)
#define CTR		(35 * 8)
#define CR		(36 * 8)
#define XER		(37 * 8)
#define HOST_R1		(38 * 8)

#define CALLEE_SAVED	2, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, \
			30, 31
#define ALL_BUT_R3	0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, CALLEE_SAVED
#define FRAME		(36 * 8)

.macro address register, symbol
	lis	\register, \symbol@ha
	addi	\register, \register, \symbol@l
.endm

/* A function finds its globals by its own address, in r12. */
.macro jump symbol
	address	12, \symbol
	mtctr	12
	bctr
.endm

/* Goes on with struct registers in r3, the guest's r3 in HSPRG1, and the vector in r4. */
.macro exit_vector vector, saved_in
	.org	\vector
	mtspr	SPR_HSPRG1, 3
	mfspr	3, SPR_HSPRG0
	.irp	n, 4, 5, 6
	std	\n, \n * 8(3)
	.endr
	li	4, \vector
	b	exit_with_\saved_in
.endm

	.section .text.start, "ax"
	.org	0x10
	.globl	start
start:
#ifdef __LITTLE_ENDIAN__
	/* Every CPU starts big-endian, so these are spelled backwards. They go on little-endian. */
	.long	0xa600607d	/* mfmsr r11 */
	.long	0x01006b69	/* xori r11, r11, MSR_LE */
	.long	0xa64b7b7d	/* mtspr HSRR1, r11 */
	.long	0x28006039	/* li r11, 0x28 */
	.long	0xa64b7a7d	/* mtspr HSRR0, r11 */
	.long	0x2402004c	/* hrfid */
	/* And so are interrupts to be. */
	li	3, 1
	sldi	3, 3, HID_HILE_SHIFT
	mtspr	SPR_HID, 3
#endif
	mfspr	3, SPR_PIR
	cmpdi	3, 0
	bne	second_cpu

	address	1, first_stack_top - FRAME
	address	3, bss_start - 8
	address	4, bss_end - 8
	li	0, 0
1:	stdu	0, 8(3)
	cmpd	3, 4
	blt	1b
	jump	metal_main

second_cpu:
	address	1, second_stack_top - FRAME
	address	3, second_entry
1:	ld	12, 0(3)
	cmpdi	12, 0
	beq	1b
	lwsync
	mtctr	12
	bctr

	.irp	vector, 0x100, 0x200, 0x300, 0x380, 0x400, 0x480, 0x600, 0x700, 0x800
	.org	\vector
	li	3, \vector
	b	unexpected
	.endr

	exit_vector VECTOR_SYSTEM_CALL, srr
	exit_vector VECTOR_DATA_FAULT, hsrr
	exit_vector VECTOR_FETCH_FAULT, hsrr

	.org	0xe40
	li	3, 0xe40
unexpected:
	jump	unexpected_interrupt

	.text
	/* uint64_t switch_to_guest(struct registers *guest) returns the vector that ended the run. */
	.globl	switch_to_guest
	.type	switch_to_guest, @function
switch_to_guest:
	mflr	0
	std	0, 16(1)
	mfcr	0
	std	0, 8(1)
	stdu	1, -FRAME(1)
	.irp	n, CALLEE_SAVED
	std	\n, (\n + 4) * 8(1)
	.endr
	std	1, HOST_R1(3)
	mtspr	SPR_HSPRG0, 3

	ld	0, PC(3)
	mtspr	SPR_HSRR0, 0
	ld	0, MSR(3)
	mtspr	SPR_HSRR1, 0
	ld	0, LR(3)
	mtlr	0
	ld	0, CTR(3)
	mtctr	0
	ld	0, CR(3)
	mtcr	0
	ld	0, XER(3)
	mtxer	0
	.irp	n, ALL_BUT_R3, 3
	ld	\n, \n * 8(3)
	.endr
	hrfid

exit_with_srr:
	mfsrr0	5
	mfsrr1	6
	b	back_to_host
exit_with_hsrr:
	mfspr	5, SPR_HSRR0
	mfspr	6, SPR_HSRR1
back_to_host:
	std	5, PC(3)
	std	6, MSR(3)
	.irp	n, 0, 1, 7, 8, 9, 10, 11, 12, CALLEE_SAVED
	std	\n, \n * 8(3)
	.endr
	mfspr	0, SPR_HSPRG1
	std	0, 3 * 8(3)
	mflr	0
	std	0, LR(3)
	mfctr	0
	std	0, CTR(3)
	mfcr	0
	std	0, CR(3)
	mfxer	0
	std	0, XER(3)

	ld	1, HOST_R1(3)
	.irp	n, CALLEE_SAVED
	ld	\n, (\n + 4) * 8(1)
	.endr
	addi	1, 1, FRAME
	ld	0, 8(1)
	mtcr	0
	ld	0, 16(1)
	mtlr	0
	mr	3, 4
	blr

	.globl	arch_guest_pause
	.type	arch_guest_pause, @function
arch_guest_pause:
	sc	1
	blr

	.globl	arch_increment, arch_increment_end
arch_increment:
	addi	3, 3, 1
	blr
arch_increment_end:

	/* Not in .bss, for the second CPU reads it before that is cleared. */
	.data
	.balign	8
	.globl	second_entry
second_entry:
	.quad	0
