/* SPDX-License-Identifier: MIT */
/* Physical memory, as image.ld lays it out. */
#ifndef METAL_LAYOUT_H
#define METAL_LAYOUT_H

#include <slat/port.h>

#define KIB (1UL << 10)
#define MIB (1UL << 20)
#define GIB (1UL << 30)

/* Aligned to 1 GiB. */
extern char ram_start[];

/* The guest is linked into the image. It shares the code, and has variables of its own. */
extern char code_start[], code_end[];
extern char guest_data_start[], guest_data_end[];
#define GUEST_DATA __attribute__((section(".bss.guest")))

extern char boot_options[];

/* For the hypervisor to allocate. What follows is for the guest. */
extern char spare_start[], spare_end[];

/* CPU 0. The memory is never given back. */
void *spare_take(size_t bytes, size_t alignment);

static inline uintptr_t align_up(uintptr_t address, uint64_t alignment)
{
	return (address + alignment - 1) & -alignment;
}

#endif
