/* SPDX-License-Identifier: MIT */
#include "size.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "sides/side.h"

#define MAX_GUEST_PAGES PAGES_PER_TIB

static const char units[] = "MGT";

uint64_t parse_guest_pages(const char *text)
{
	char *end;
	uint64_t amount = strtoul(text, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	uint64_t pages_per_unit;

	if (!isdigit((unsigned char)*text) || !unit || end[1])
		refuse("--guest: '%s' is not a whole number followed by M, G or T", text);
	pages_per_unit = PAGES_PER_MIB << 10 * (unit - units);
	if (amount > MAX_GUEST_PAGES / pages_per_unit)
		refuse("--guest: %s is more than %s", text, size_text(MAX_GUEST_PAGES).text);
	if (!amount || amount * pages_per_unit % pages_in(LEAF_2M))
		refuse("--guest: %s is not a positive multiple of 2M, the size of a huge page",
		       text);
	return amount * pages_per_unit;
}

struct size_text size_text(uint64_t pages)
{
	uint64_t amount = pages / PAGES_PER_MIB;
	const char *unit = units;
	struct size_text size;

	for (; unit[1] && amount % 1024 == 0; unit++)
		amount /= 1024;
	snprintf(size.text, sizeof(size.text), "%lu %ciB", amount, *unit);
	return size;
}
