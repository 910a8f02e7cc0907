/* SPDX-License-Identifier: MIT */
/* From the SBI firmware to C, in HS mode; and into the guest and out again. */
/* struct registers has the pc in the place of x0. */
#define ALL_BUT_A0	1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, \
			22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define A0		(10 * 8)
#define CALLEE_SAVED	1, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
#define HOST_SP		(32 * 8)

.macro on_trap handler
	lla	t0, \handler
	csrw	stvec, t0
.endm

	.section .text.start, "ax"
	.globl	start
start:
	/* The firmware may let the second hart go before it has stored where to, and it comes here. */
	ld	t0, second_entry
	bnez	t0, second_cpu
	lla	sp, first_stack_top
	on_trap	host_trap
	mv	s0, a0
	lla	a0, bss_start
	li	a1, 0
	lla	a2, bss_end
	sub	a2, a2, a0
	call	memset
	sd	s0, first_hart, t0
	tail	metal_main

	.globl	second_cpu
second_cpu:
	lla	sp, second_stack_top
	on_trap	host_trap
	ld	t0, second_entry
	jr	t0

	/* Not in .bss, which is read here before it has been cleared. */
	.data
	.balign	8
	.globl	second_entry
second_entry:
	.quad	0

	.text
	.balign	4
host_trap:
	tail	unexpected_trap

	/* void switch_to_guest(struct registers *guest) */
	.globl	switch_to_guest
switch_to_guest:
	addi	sp, sp, -32 * 8
	.irp	n, CALLEE_SAVED
	sd	x\n, \n * 8(sp)
	.endr
	sd	sp, HOST_SP(a0)
	csrw	sscratch, a0
	on_trap	back_to_host
	ld	t0, 0(a0)
	csrw	sepc, t0
	.irp	n, ALL_BUT_A0, 10
	ld	x\n, \n * 8(a0)
	.endr
	sret

	.balign	4
back_to_host:
	csrrw	a0, sscratch, a0
	.irp	n, ALL_BUT_A0
	sd	x\n, \n * 8(a0)
	.endr
	csrr	t0, sscratch
	sd	t0, A0(a0)
	csrr	t0, sepc
	sd	t0, 0(a0)
	on_trap	host_trap
	ld	sp, HOST_SP(a0)
	.irp	n, CALLEE_SAVED
	ld	x\n, \n * 8(sp)
	.endr
	addi	sp, sp, 32 * 8
	ret

	.globl	arch_guest_pause
arch_guest_pause:
	ecall
	ret

	.globl	arch_increment, arch_increment_end
arch_increment:
	addi	a0, a0, 1
	ret
arch_increment_end:
