/* SPDX-License-Identifier: MIT */
/* Into the guest and out again, and the little that the guest runs in assembly. */
#define VMCS_HOST_RSP 0x6c14
#define VMCS_HOST_RIP 0x6c16

/* In the order of struct registers. Hardware switches rsp. */
#define GUEST_REGISTERS rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15, rdi

.macro save_host
	.irp	register, rbx, rbp, r12, r13, r14, r15, rdi
	push	%\register
	.endr
.endm

/* From the struct at rdi. Leaves the flags alone. */
.macro load_guest
	.set	offset, 0
	.irp	register, GUEST_REGISTERS
	mov	offset(%rdi), %\register
	.set	offset, offset + 8
	.endr
.endm

	.text
	/* bool vmx_switch(struct registers *guest, bool launched) */
	.globl	vmx_switch
vmx_switch:
	save_host
	mov	$VMCS_HOST_RSP, %eax
	vmwrite	%rsp, %rax
	mov	$VMCS_HOST_RIP, %eax
	mov	$back_to_host, %edx
	vmwrite	%rdx, %rax
	test	%sil, %sil
	load_guest
	jz	1f
	vmresume
	jmp	2f
1:	vmlaunch
2:	xor	%eax, %eax
	jmp	restore_host

	/* void svm_switch(struct registers *guest): the VMCB's address takes the place of rax. */
	.globl	svm_switch
svm_switch:
	save_host
	load_guest
	/* Interrupts are to end the guest's run, but not to arrive here. */
	clgi
	sti
	vmrun	%rax
	cli
	stgi

back_to_host:
	xchg	%rdi, (%rsp)
	.set	offset, 0
	.irp	register, GUEST_REGISTERS
	.ifc	\register, rdi
	mov	(%rsp), %rax
	mov	%rax, offset(%rdi)
	.else
	mov	%\register, offset(%rdi)
	.endif
	.set	offset, offset + 8
	.endr
	mov	$1, %eax
restore_host:
	.irp	register, rdi, r15, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret

	.globl	arch_guest_pause
arch_guest_pause:
	hlt
	ret

	.globl	arch_increment, arch_increment_end
arch_increment:
	lea	1(%rdi), %rax
	ret
arch_increment_end:
