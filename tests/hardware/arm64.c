/* SPDX-License-Identifier: MIT */
/*
 * VMSAv8-64 stage 2 descriptors, bit by bit. Stricter than a CPU: bits that optional features claim
 * must be clear, as must the low bits of a block's address, and RAM must be inner shareable.
 */
#include "arm64.h"

#define ADDRESS BITS(47, 12)
#define MEM_ATTR BITS(5, 2)
#define S2AP_READ BIT(6)
#define SHAREABILITY BITS(9, 8)
#define DBM BIT(51)
#define XN BIT(54)
#define SOFTWARE BITS(58, 55)

static const struct decoded misconfigured = { .kind = ENTRY_MISCONFIGURED };

static struct decoded decode_leaf(uint64_t entry, unsigned int level)
{
	/* Without VTCR_EL2.HD, DBM has no business being set. */
	const uint64_t known = ADDRESS | BITS(10, 0) | XN | SOFTWARE | (arch->dirty_bit ? DBM : 0);
	struct decoded leaf = { .kind = ENTRY_LEAF, .address = entry & ADDRESS };

	if (level > arch->max_leaf_level || (entry & ~known) || leaf.address % span(level))
		return misconfigured;
	switch ((entry & MEM_ATTR) >> 2) {
	case 0xf:
		leaf.type = SLAT_MEMORY_NORMAL;
		break;
	case 0x5:
		leaf.type = SLAT_MEMORY_NON_CACHEABLE;
		break;
	case 0x1:
		leaf.type = SLAT_MEMORY_DEVICE;
		break;
	default:
		return misconfigured;
	}
	if (leaf.type == SLAT_MEMORY_NORMAL && (entry & SHAREABILITY) != SHAREABILITY)
		return misconfigured;

	if (~entry & arch->faulting_bit)
		return leaf;
	leaf.allowed = (entry & S2AP_READ ? SLAT_READ : 0) |
		       (entry & (ARM64_S2AP_WRITE | DBM) ? SLAT_WRITE : 0) |
		       (entry & XN ? 0 : SLAT_EXECUTE);
	return leaf;
}

struct decoded decode_arm64(uint64_t entry, unsigned int level)
{
	if (!(entry & BIT(0)))
		return (struct decoded){ .kind = ENTRY_INVALID };
	if (level == 0)
		return entry & BIT(1) ? decode_leaf(entry, level) : misconfigured;
	if (!(entry & BIT(1)))
		return decode_leaf(entry, level);
	if ((entry & ~ADDRESS) != BITS(1, 0) || (entry & ADDRESS) % span(0))
		return misconfigured;
	return (struct decoded){ .kind = ENTRY_TABLE, .address = entry & ADDRESS };
}
