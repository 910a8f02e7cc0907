/* SPDX-License-Identifier: MIT */
/*
 * Each architecture's link.ld sets ram_start and image_start, and includes this. What the guest
 * maps is aligned to 64 KiB, the largest base page.
 */
ENTRY(start)

SECTIONS {
	. = image_start;
	code_start = .;
	.text : { KEEP(*(.text.start)) *(.text .text.*) }
	.rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
	.got : { *(.got .toc) }
	. = ALIGN(64K);
	code_end = .;

	.data : { *(.data .data.* .sdata .sdata.*) }

	/* Only x86 has this: it starts at the end of a ROM. */
	.reset image_start + 252K : { KEEP(*(.reset)) }

	.bss image_start + 256K (NOLOAD) : {
		bss_start = .;
		guest_data_start = .;
		*(.bss.guest)
		. = ALIGN(64K);
		guest_data_end = .;

		*(.bss .bss.* .sbss .sbss.*)
		. = ALIGN(16);
		bss_end = .;

		. += 32K;
		first_stack_top = .;
		. += 32K;
		second_stack_top = .;
	}

	/DISCARD/ : { *(.eh_frame) }
}

boot_options = ram_start + 8M;
spare_start = ram_start + 32M;
spare_end = ram_start + 64M;
ASSERT(second_stack_top <= boot_options, "the image runs into the boot options")
