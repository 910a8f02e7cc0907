// SPDX-License-Identifier: MIT
#include "soft_format.h"

#include <strings.h>

#include "arguments.h"
#include "soft.h"

/* The first is the default. */
static const struct {
	const char *name;
	/* Optional: the name without the usual number of levels. */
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
