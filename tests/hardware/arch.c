/* SPDX-License-Identifier: MIT */
/* The formats that every test runs on. */
#include "arch.h"
#include "check.h"
#include "fake.h"
#include "x86.h"

#define X86(label, format_kind, level_count)                                                       \
	.name = (label), .kind = (format_kind), .levels = (level_count), .max_leaf_level = 2,      \
	.shift = { 12, 21, 30, 39, 48, 57 }, .hpa_bits = 52
#define EPT .has_execute_only = true, .decode = decode_ept
#define EPT_AD EPT, .accessed_bit = BIT(8), .dirty_bit = BIT(9), .table_accessed_bit = BIT(8)
#define NPT                                                                                        \
	.decode = decode_npt, .accessed_bit = BIT(5), .dirty_bit = BIT(6),                         \
	.table_accessed_bit = BIT(5)

static const struct arch ept4 = { X86("ept4", SLAT_FORMAT_EPT, 4), EPT_AD };
static const struct arch ept5 = { X86("ept5", SLAT_FORMAT_EPT, 5), EPT_AD };
static const struct arch ept_no_ad4 = { X86("ept_no_ad4", SLAT_FORMAT_EPT, 4), EPT,
					.flags = SLAT_FORMAT_NO_AD };
static const struct arch ept_no_ad5 = { X86("ept_no_ad5", SLAT_FORMAT_EPT, 5), EPT,
					.flags = SLAT_FORMAT_NO_AD };
static const struct arch npt4 = { X86("npt4", SLAT_FORMAT_NPT, 4), NPT };
static const struct arch npt5 = { X86("npt5", SLAT_FORMAT_NPT, 5), NPT };

const struct arch *const all_archs[ARCH_COUNT] = {
	&fake_arch, &ept4, &ept5, &ept_no_ad4, &ept_no_ad5, &npt4, &npt5,
};

const struct arch *arch;

const struct slat_format *arch_format(void)
{
	static _Thread_local struct slat_format_storage storage;
	static _Thread_local const struct slat_format *format;
	static _Thread_local const struct arch *described;

	if (!arch->kind)
		return &fake_format;
	if (described != arch)
		assert_ok(slat_format_make(
			&SLAT_FORMAT_CONFIG(arch->kind, .flags = arch->flags,
					    .page_bytes = (unsigned int)span(0),
					    .guest_bits = arch->shift[arch->levels]),
			&storage, &format));
	described = arch;
	return format;
}
