/* SPDX-License-Identifier: MIT */
/*
 * Power ISA 3.0 directory and table entries, field by field. Stricter than a CPU: reserved bits and
 * the low bits of a large page's address must be clear, and so must the privileged bit.
 */
#include "radix.h"

#include <endian.h>

static const struct decoded misconfigured = { .kind = ENTRY_MISCONFIGURED };

/* Bits @first to @last, where 0 is the highest. */
static uint64_t field(uint64_t word, unsigned int first, unsigned int last)
{
	return (word & BITS(63 - first, 63 - last)) >> (63 - last);
}

static struct decoded decode_directory_entry(uint64_t word, unsigned int level)
{
	const uint64_t base = field(word, 4, 55) << 8, size = field(word, 59, 63);

	if (level == 0 || field(word, 2, 3) || field(word, 56, 58) ||
	    BIT(size) != entries_at(level - 1) || base % BIT(size + 3))
		return misconfigured;
	return (struct decoded){ .kind = ENTRY_TABLE, .address = base };
}

struct decoded decode_radix(uint64_t entry, unsigned int level)
{
	const uint64_t word = be64toh(entry);
	struct decoded leaf = { .kind = ENTRY_LEAF, .address = field(word, 7, 51) << 12 };

	if (!field(word, 0, 0))
		return (struct decoded){ .kind = ENTRY_INVALID };
	if (!field(word, 1, 1))
		return decode_directory_entry(word, level);
	if (level > 2 || field(word, 3, 6) || field(word, 57, 57) || field(word, 60, 60) ||
	    leaf.address % span(level))
		return misconfigured;

	switch (field(word, 58, 59)) {
	case 0:
		leaf.type = SLAT_MEMORY_NORMAL;
		break;
	case 2:
		leaf.type = SLAT_MEMORY_DEVICE;
		break;
	case 3:
		leaf.type = SLAT_MEMORY_NON_CACHEABLE;
		break;
	default:
		return misconfigured;
	}

	if (~entry & arch->faulting_bit)
		return leaf;
	/* Bit 62 allows both reading and writing. */
	leaf.allowed =
		(field(word, 61, 62) ? SLAT_READ : 0) | (field(word, 63, 63) ? SLAT_EXECUTE : 0);
	if (field(word, 62, 62) && (arch->dirty_bit || (entry & RADIX_C)))
		leaf.allowed |= SLAT_WRITE;
	return leaf;
}
