/* SPDX-License-Identifier: MIT */
/* The guest's own page tables: a 64-bit guest cannot run without paging. */
#include "runtime/layout.h"
#include "x86.h"

/* Present, writable and accessed; and for a 2 MiB page, dirty. */
#define GUEST_TABLE 0x23U
#define GUEST_HUGE_PAGE 0xe3U

GUEST_DATA static _Alignas(PAGE) uint64_t guest_root[512], guest_tables[2][2][512];

/* One GiB at its own address. */
static void map_in_guest(uint64_t address, uint64_t tables[2][512])
{
	guest_root[address >> 39] = (uintptr_t)tables[0] | GUEST_TABLE;
	tables[0][address >> 30 & 511] = (uintptr_t)tables[1] | GUEST_TABLE;
	for (uint64_t i = 0; i < 512; i++)
		tables[1][i] = (address + i * 2 * MIB) | GUEST_HUGE_PAGE;
}

uint64_t x86_make_guest_tables(unsigned int address_bits)
{
	map_in_guest(0, guest_tables[0]);
	map_in_guest(BIT(address_bits) - GIB, guest_tables[1]);
	return (uintptr_t)guest_root;
}
