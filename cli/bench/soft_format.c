// SPDX-License-Identifier: MIT
#include "soft_format.h"

#include <strings.h>

#include "arguments.h"
#include "soft.h"

#define ARM64 .kind = SLAT_FORMAT_ARM64, .guest_bits = 48

/* The first is the default. */
static const struct {
	const char *name;
	/* Optional: a shorter name, for the usual variant. */
	const char *short_name;
	struct slat_format_config config;
} formats[] = {
	{ "ept4", "ept", { .kind = SLAT_FORMAT_EPT } },
	{ "ept5", NULL, { .kind = SLAT_FORMAT_EPT, .guest_bits = 57 } },
	{ "ept_no_ad4", "ept_no_ad", { .kind = SLAT_FORMAT_EPT, .flags = SLAT_FORMAT_NO_AD } },
	{ "ept_no_ad5",
	  NULL,
	  { .kind = SLAT_FORMAT_EPT, .flags = SLAT_FORMAT_NO_AD, .guest_bits = 57 } },
	{ "npt4", "npt", { .kind = SLAT_FORMAT_NPT } },
	{ "npt5", NULL, { .kind = SLAT_FORMAT_NPT, .guest_bits = 57 } },
	{ "arm64_4k", "arm64", { ARM64 } },
	{ "arm64_16k", NULL, { ARM64, .page_bytes = 16 << 10 } },
	{ "arm64_64k", NULL, { ARM64, .page_bytes = 64 << 10 } },
	{ "arm64_no_ad", NULL, { ARM64, .flags = SLAT_FORMAT_NO_AD } },
	{ "radix_4k", "radix", { .kind = SLAT_FORMAT_RADIX } },
	{ "radix_64k", NULL, { .kind = SLAT_FORMAT_RADIX, .page_bytes = 64 << 10 } },
	{ "sv39x4", "riscv", { .kind = SLAT_FORMAT_RISCV } },
	{ "sv48x4", NULL, { .kind = SLAT_FORMAT_RISCV, .guest_bits = 50 } },
	{ "sv57x4", NULL, { .kind = SLAT_FORMAT_RISCV, .guest_bits = 59 } },
	{ "riscv_no_ad", NULL, { .kind = SLAT_FORMAT_RISCV, .flags = SLAT_FORMAT_NO_AD } },
};

static size_t find(const char *text)
{
	const char *names[COUNT_OF(formats) + 1] = {};

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (formats[i].short_name && !strcasecmp(text, formats[i].short_name))
			return i;
		names[i] = formats[i].name;
	}
	return parse_choice("--format", text, names);
}

struct soft_format soft_format_parse(const char *text)
{
	static struct slat_format_storage storage[COUNT_OF(formats)];
	size_t i = text ? find(text) : 0;
	struct slat_format_config config = formats[i].config;
	struct soft_format parsed = { .name = formats[i].name };

	config.size = sizeof(config);
	expect_ok(slat_format_make(&config, &storage[i], &parsed.format), "making the format");
	return parsed;
}
