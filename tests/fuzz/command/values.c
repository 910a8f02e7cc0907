/* SPDX-License-Identifier: MIT */
/* Each line is read as a size and as a list. What is accepted is right, and can be typed again. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "arguments.h"
#include "process.h"
#include "size.h"
#include "targets.h"

#define MAX_NUMBER 4000000000U

static const char *line;

/* Digit by digit, without the C library. */
static long double size_as_meant(void)
{
	static const char units[] = "kmgtpe";
	long double size = 0, place = 1;
	bool in_fraction = false;

	for (const char *at = line; *at && tolower((unsigned char)*at) != 'b'; at++) {
		const char *unit = strchr(units, tolower((unsigned char)*at));

		in_fraction |= *at == '.';
		if (unit)
			size = ldexpl(size, 10 * (int)(unit - units + 1));
		else if (isdigit((unsigned char)*at) && in_fraction)
			size += (*at - '0') * (place /= 10);
		else if (isdigit((unsigned char)*at))
			size = size * 10 + (*at - '0');
	}
	return size;
}

static void read_size(void)
{
	const uint64_t bytes = parse_size("--bytes", line);
	const struct size_text shown = format_size(bytes);

	expect(bytes && bytes <= SIZE_LIMIT && fabsl(size_as_meant() - bytes) <= 1,
	       "'%s' is not %" PRIu64, line, bytes);
	puts(shown.text);
	/* It has four digits. A refusal here has output, which run_process() objects to. */
	expect(fabsl((long double)parse_size("--bytes", shown.text) - bytes) <= 1 + bytes / 2e3L,
	       "%" PRIu64 " is not '%s'", bytes, shown.text);
}

static void read_list(void)
{
	const struct list list = parse_numbers("--vcpus", line, 1, MAX_NUMBER);
	char typed[LIST_MAX * sizeof("4000000000,")], *end = typed;
	struct list again;

	expect(list.count && list.count <= LIST_MAX, "'%s'", line);
	for (size_t i = 0; i < list.count; i++) {
		const char *number = end + (i > 0);

		end += sprintf(end, "%s%u", i ? "," : "", list.items[i]);
		expect(list.items[i] && list.items[i] <= MAX_NUMBER && strstr(line, number),
		       "'%s' has no %s", line, number);
	}
	puts(typed);
	again = parse_numbers("--vcpus", typed, 1, MAX_NUMBER);
	expect(again.count == list.count && !memcmp(again.items, list.items, sizeof(list.items)),
	       "'%s'", typed);
}

uint64_t fuzz_values(const uint8_t *input, size_t bytes)
{
	char *text = strndup((const char *)input, bytes), *rest = text;
	uint64_t values = 0;

	for (; (line = strsep(&rest, "\n")); values += 2) {
		run_process(read_size);
		run_process(read_list);
	}
	free(text);
	return values;
}
