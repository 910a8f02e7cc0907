/* SPDX-License-Identifier: MIT */
/* Intel's EPT and AMD's NPT. */
#include "format/geometry.h"

#define X86_HUGE SLAT_BIT(7)
#define X86_ADDRESS (SLAT_BIT(52) - SLAT_BIT(12))

/*
 * No hardware bit is set in a frozen entry, and no address bit: a CPU with L1TF would load through
 * one, present or not.
 */
#define X86_FROZEN SLAT_BIT(55)

#define EPT_READ SLAT_BIT(0)
#define EPT_WRITE SLAT_BIT(1)
#define EPT_EXECUTE SLAT_BIT(2)
#define EPT_TYPE(type) ((uint64_t)(type) << 3)
#define EPT_ACCESSED SLAT_BIT(8)
#define EPT_DIRTY SLAT_BIT(9)
/* Hardware ignores these. Bits 54 and 56 keep read and execute while a leaf is hidden. */
#define EPT_SOFT_PRESENT SLAT_BIT(11)
#define EPT_MAY_WRITE SLAT_BIT(52)
#define EPT_MAY_EXECUTE SLAT_BIT(53)
#define EPT_SOFT_DIRTY SLAT_BIT(55)
#define EPT_HIDDEN_SHIFT 54

#define NPT_PRESENT SLAT_BIT(0)
#define NPT_WRITE SLAT_BIT(1)
/* The nested walk counts every access as a user's. */
#define NPT_USER SLAT_BIT(2)
#define NPT_WRITE_THROUGH SLAT_BIT(3)
#define NPT_CACHE_DISABLE SLAT_BIT(4)
#define NPT_ACCESSED SLAT_BIT(5)
#define NPT_DIRTY SLAT_BIT(6)
#define NPT_NO_EXECUTE SLAT_BIT(63)
/* Hardware ignores these. */
#define NPT_MAY_WRITE SLAT_BIT(9)
#define NPT_MAY_EXECUTE SLAT_BIT(10)

/* clang-format off */
#define X86(count, present_bit)									\
	SLAT_PLAIN_GEOMETRY(count),								\
	.present = (present_bit),								\
	.table_mask = (present_bit) | X86_HUGE,							\
	.table_value = (present_bit),								\
	.frozen = X86_FROZEN,									\
	.address_mask = X86_ADDRESS,								\
	.huge_bits = X86_HUGE

#define EPT(count, accessed_bit, dirty_bit) {							\
	X86(count, EPT_SOFT_PRESENT),								\
	.table_bits = EPT_SOFT_PRESENT | EPT_READ | EPT_WRITE | EPT_EXECUTE | (accessed_bit),	\
	.table_accessed = (accessed_bit),							\
	.leaf_bits = EPT_SOFT_PRESENT,								\
	.type_mask = EPT_TYPE(7),								\
	/* Write-back, write-combining, uncacheable. */						\
	.type_bits = { EPT_TYPE(6), EPT_TYPE(1), EPT_TYPE(0) },					\
	.read = EPT_READ,									\
	.write = EPT_WRITE,									\
	.execute = EPT_EXECUTE,									\
	.accessed = (accessed_bit),								\
	.dirty = (dirty_bit),									\
	.may_write = EPT_MAY_WRITE,								\
	.may_execute = EPT_MAY_EXECUTE,								\
	.hidden_shift = EPT_HIDDEN_SHIFT,							\
	.hardware_sets_dirty = (accessed_bit) != 0,						\
	.has_execute_only = true,								\
}

#define NPT(count) {										\
	X86(count, NPT_PRESENT),								\
	.table_bits = NPT_PRESENT | NPT_WRITE | NPT_USER | NPT_ACCESSED,			\
	.table_accessed = NPT_ACCESSED,								\
	.leaf_bits = NPT_PRESENT | NPT_USER,							\
	.type_mask = NPT_CACHE_DISABLE | NPT_WRITE_THROUGH,					\
	/* Write-back, UC- (which the guest may make write-combining), uncacheable. */		\
	.type_bits = { 0, NPT_CACHE_DISABLE, NPT_CACHE_DISABLE | NPT_WRITE_THROUGH },		\
	.inverted = NPT_NO_EXECUTE,								\
	.read = NPT_PRESENT,									\
	.write = NPT_WRITE,									\
	.execute = NPT_NO_EXECUTE,								\
	.accessed = NPT_ACCESSED,								\
	.dirty = NPT_DIRTY,									\
	.may_write = NPT_MAY_WRITE,								\
	.may_execute = NPT_MAY_EXECUTE,								\
	.hardware_sets_dirty = true,								\
}
/* clang-format on */

static const struct slat_format ept[] = { EPT(4, EPT_ACCESSED, EPT_DIRTY),
					  EPT(5, EPT_ACCESSED, EPT_DIRTY) };
static const struct slat_format ept_no_ad[] = { EPT(4, 0, EPT_SOFT_DIRTY),
						EPT(5, 0, EPT_SOFT_DIRTY) };
static const struct slat_format npt[] = { NPT(4), NPT(5) };

const struct slat_format *slat_format_find(enum slat_format_kind kind, unsigned int levels)
{
	unsigned int variant = levels ? levels - 4 : 0;

	if (variant > 1)
		return NULL;
	switch (kind) {
	case SLAT_FORMAT_EPT:
		return &ept[variant];
	case SLAT_FORMAT_EPT_NO_AD:
		return &ept_no_ad[variant];
	case SLAT_FORMAT_NPT:
		return &npt[variant];
	}
	return NULL;
}
