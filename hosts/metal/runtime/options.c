/* SPDX-License-Identifier: MIT */
#include "runtime/options.h"

#include "runtime/console.h"
#include "runtime/layout.h"
#include "runtime/string.h"

/* Ends the text at its first @separator or control character, and returns what follows. */
static char *cut(char *text, char separator)
{
	while (*text >= ' ' && *text != separator)
		text++;
	if (*text)
		*text++ = '\0';
	return text;
}

static unsigned int number(const char *name, const char *value)
{
	unsigned int sum = 0;

	for (const char *digit = value; *digit; digit++) {
		require(*digit >= '0' && *digit <= '9' && sum < 1000,
			"boot option %s needs a small number, not '%s'", name, value);
		sum = sum * 10 + (unsigned int)(*digit - '0');
	}
	return sum;
}

struct options options_read(void)
{
	struct options options = { 0 };

	for (char *rest = boot_options; *rest;) {
		char *name = rest;
		const char *value;

		rest = cut(name, ' ');
		if (!*name)
			continue;
		value = cut(name, '=');
		require(*value, "boot option '%s' is not NAME=VALUE", name);
		if (same_text(name, "memory-mib"))
			options.memory_mib = number(name, value);
		else if (same_text(name, "page-kib"))
			options.page_kib = number(name, value);
		else if (same_text(name, "address-bits"))
			options.address_bits = number(name, value);
		else if (same_text(name, "dirty-bits") && same_text(value, "off"))
			options.no_dirty_bits = true;
		else if (same_text(name, "omit-flush"))
			options.omit_flush = value;
		else
			fail("there is no boot option '%s=%s'", name, value);
	}
	return options;
}
