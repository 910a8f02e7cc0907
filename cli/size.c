// SPDX-License-Identifier: MIT
#include "size.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fail.h"

#define DIGITS "0123456789"
#define EXAMPLES "such as 512M, 1GiB or 1.5G"

static const char unit_letters[] = "KMGTPE";

/* The power of 2 that @unit stands for, or -1. */
static int unit_shift(const char *unit)
{
	const char *letter = *unit ? strchr(unit_letters, toupper((unsigned char)*unit)) : NULL;

	if (letter)
		unit += tolower((unsigned char)unit[1]) == 'i' ? 2 : 1;
	/* As format_size() spells it. */
	if (!letter && !strncasecmp(unit, "bytes", strlen("bytes")))
		unit += strlen("bytes");
	else if (tolower((unsigned char)*unit) == 'b')
		unit++;
	if (unit[strspn(unit, " ")])
		return -1;
	return letter ? 10 * (int)(letter - unit_letters + 1) : 0;
}

uint64_t parse_size(const char *option, const char *text)
{
	const char *number = text + strspn(text, " ");
	const char *end = number + strspn(number, DIGITS);
	double bytes;
	int shift;

	if (*number == '-')
		refuse("%s '%s' is negative; give a size above zero, " EXAMPLES, option, text);
	if (*end == ',')
		refuse("%s '%s' has a comma, which is ambiguous; give one size, " EXAMPLES, option,
		       text);
	if (*end == '.' && isdigit((unsigned char)end[1]))
		end += 1 + strspn(end + 1, DIGITS);
	if (end == number)
		refuse("%s '%s' is not a size; give one " EXAMPLES, option, text);
	shift = unit_shift(end + strspn(end, " "));
	if (shift < 0)
		refuse("%s '%s' has an unknown unit; use K, M, G or T, " EXAMPLES, option, text);

	/* Whole numbers up to the limit are exact in a double. */
	bytes = ceil(ldexp(strtod(number, NULL), shift));
	if (bytes == 0)
		refuse("%s '%s' is zero; give a size above zero, " EXAMPLES, option, text);
	if (bytes > (double)SIZE_LIMIT)
		refuse("%s '%s' is too large; give at most %s", option, text,
		       size_text(SIZE_LIMIT));
	return (uint64_t)bytes;
}

struct size_text format_size(uint64_t bytes)
{
	double number = (double)bytes;
	struct size_text size;
	size_t units = 0;

	while (number >= 1024) {
		number /= 1024;
		units++;
	}
	if (units)
		snprintf(size.text, sizeof(size.text), "%.4g %ciB", number,
			 unit_letters[units - 1]);
	else
		snprintf(size.text, sizeof(size.text), "%.0f bytes", number);
	return size;
}
