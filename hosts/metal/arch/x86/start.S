/* SPDX-License-Identifier: MIT */
/*
 * From power-on to C, with no BIOS: the image is the ROM. Its last page also shows at RESET_PAGE,
 * where both CPUs start in real mode.
 */
#define ROM		0xfffc0000
#define ROM_BYTES	0x40000
#define RESET_PAGE	0xff000
#define IN_RESET_PAGE(label) (RESET_PAGE + label - real_mode)

#define CODE_64		0x08
#define DATA		0x10
#define CODE_32		0x18

#define MSR_APIC_BASE	0x1b
#define APIC_BOOT_CPU	8
#define MSR_EFER	0xc0000080
#define EFER_LME_NXE	0x900
#define CR0_PG_WP_NE_ET_PE 0x80010031
#define CR4_PAE		0x20
#define CR4_LA57	0x1000
#define CPUID_LA57	16
#define TABLE		0x23
#define HUGE_PAGE	0xe3

	.section .reset, "ax"
	.code16
real_mode:
	cli
	lgdtl	%cs:gdt_pointer - real_mode
	mov	$1, %eax
	mov	%eax, %cr0
	ljmpl	$CODE_32, $IN_RESET_PAGE(protected_mode)

	.code32
protected_mode:
	mov	$DATA, %eax
	mov	%eax, %ds
	mov	%eax, %es
	mov	%eax, %ss
	mov	$MSR_APIC_BASE, %ecx
	rdmsr
	mov	$second_cpu, %ebp
	bt	$APIC_BOOT_CPU, %eax
	jnc	enable_paging

	mov	$start, %ebp
	mov	$ROM, %esi
	mov	$image_start, %edi
	mov	$ROM_BYTES / 4, %ecx
	rep movsl

	/* Use five levels if the CPU has them: NPT has as many as the host. */
enable_paging:
	mov	$7, %eax
	xor	%ecx, %ecx
	cpuid
	mov	$CR4_PAE, %eax
	mov	$level_4, %edx
	bt	$CPUID_LA57, %ecx
	jnc	1f
	or	$CR4_LA57, %eax
	mov	$level_5, %edx
1:	mov	%eax, %cr4
	mov	%edx, %cr3
	mov	$MSR_EFER, %ecx
	mov	$EFER_LME_NXE, %eax
	xor	%edx, %edx
	wrmsr
	mov	$CR0_PG_WP_NE_ET_PE, %eax
	mov	%eax, %cr0
	ljmp	$CODE_64, $IN_RESET_PAGE(long_mode)

	.code64
long_mode:
	mov	%ebp, %ebp
	jmp	*%rbp

	.balign	8
gdt:	.quad	0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0x00cf9b000000ffff
gdt_pointer:
	.word	gdt_pointer - gdt - 1
	.long	IN_RESET_PAGE(gdt)

	.code16
	.org	0xff0
	ljmp	$RESET_PAGE >> 4, $0
	.org	0x1000

	.code64
	.section .text.start, "ax"
	.globl	start
start:
	mov	$first_stack_top, %esp
	mov	$bss_start, %edi
	mov	$bss_end, %ecx
	sub	%edi, %ecx
	xor	%eax, %eax
	rep stosb
	call	x86_set_up_cpu
	call	metal_main

second_cpu:
	mov	$second_stack_top, %esp
	call	x86_set_up_cpu
	call	*x86_second_entry(%rip)

	/* The first 4 GiB, at their own addresses. */
	.data
	.balign	4096
level_2:
	.set	address, 0
	.rept	4 * 512
	.quad	address + HUGE_PAGE
	.set	address, address + 0x200000
	.endr
level_3:
	.irp	gib, 0, 1, 2, 3
	.quad	level_2 + \gib * 4096 + TABLE
	.endr
	.balign	4096
level_4:
	.quad	level_3 + TABLE
	.balign	4096
level_5:
	.quad	level_4 + TABLE
	.balign	4096
