// SPDX-License-Identifier: MIT
#include "soft_format.h"

#include <strings.h>

#include "arguments.h"

/* The first is the default. */
static const struct {
	const char *name;
	/* Optional: the name without the usual number of levels. */
	const char *short_name;
	enum slat_format_kind kind;
	unsigned int levels;
} formats[] = {
	{ "ept4", "ept", SLAT_FORMAT_EPT, 4 },
	{ "ept5", NULL, SLAT_FORMAT_EPT, 5 },
	{ "ept_no_ad4", "ept_no_ad", SLAT_FORMAT_EPT_NO_AD, 4 },
	{ "ept_no_ad5", NULL, SLAT_FORMAT_EPT_NO_AD, 5 },
	{ "npt4", "npt", SLAT_FORMAT_NPT, 4 },
	{ "npt5", NULL, SLAT_FORMAT_NPT, 5 },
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
	size_t i = text ? find(text) : 0;

	return (struct soft_format){ formats[i].name,
				     slat_format_find(formats[i].kind, formats[i].levels) };
}
