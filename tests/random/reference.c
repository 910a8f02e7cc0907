/* SPDX-License-Identifier: MIT */
#include "reference.h"

#include <string.h>

#include "hardware/check.h"

#define MAX_PAGES (2U << 18)

static uint8_t pages[MAX_PAGES], protected[MAX_PAGES];

static size_t index_of(uint64_t gpa)
{
	return (gpa - WINDOW) / PAGE;
}

void reference_reset(void)
{
	reference_set(SLAT_RANGE(WINDOW, WINDOW_BYTES), (union page){ .all = 0 });
}

union page reference_at(uint64_t gpa)
{
	return (union page){ .all = pages[index_of(gpa)] };
}

uint64_t host_address(uint64_t gpa, union page page)
{
	const uint64_t offsets[PLACEMENTS] = { 0, 4 * GIANT, 8 * GIANT + HUGE, 12 * GIANT + PAGE };

	return backing(BASE) + (gpa - WINDOW) + offsets[page.placement];
}

void reference_set(struct slat_range range, union page page)
{
	memset(&pages[index_of(range.start.value)], page.all, range.bytes / PAGE);
	reference_unprotect(range);
}

/* How many of the @count bytes at @first equal the first. Giant leaves need the speed. */
static size_t run_length(const uint8_t *first, size_t count)
{
	size_t length = 1;

	for (size_t stride = 4096; stride; stride /= 8)
		while (length + stride <= count &&
		       memcmp(first + length - 1, first + length, stride) == 0)
			length += stride;
	return length;
}

void reference_grant(struct slat_range range, unsigned int permissions)
{
	uint8_t *next = &pages[index_of(range.start.value)], *end = next + range.bytes / PAGE;

	for (size_t length; next < end; next += length) {
		union page page = { .all = *next };

		length = run_length(next, (size_t)(end - next));
		if (page.all)
			page.permissions = permissions;
		memset(next, page.all, length);
	}
	reference_unprotect(range);
}

void reference_unprotect(struct slat_range range)
{
	memset(&protected[index_of(range.start.value)], false, range.bytes / PAGE);
}

void reference_protect(struct slat_range range)
{
	memset(&protected[index_of(range.start.value)], true, range.bytes / PAGE);
}

bool reference_is_all(struct slat_range range, union page page, bool holes_too)
{
	const uint8_t *next = &pages[index_of(range.start.value)], *end = next + range.bytes / PAGE;

	for (; next < end; next += run_length(next, (size_t)(end - next)))
		if (*next != page.all && (*next || !holes_too))
			return false;
	return true;
}

static void expect_hole(uint64_t start, uint64_t end)
{
	require(start == end || reference_is_all(SLAT_RANGE(start, end - start),
						 (union page){ .all = 0 }, false),
		"a page between %#" PRIx64 " and %#" PRIx64 " is missing", start, end);
}

static void compare_leaf(const struct leaf *leaf, void *context)
{
	const struct slat_range range = SLAT_RANGE(leaf->gpa, span(leaf->level));
	const union page page = reference_at(leaf->gpa);
	uint64_t *checked_up_to = context;

	expect_hole(*checked_up_to, leaf->gpa);
	require(page.all && (!leaf->level || reference_is_all(range, page, false)) &&
			leaf->hpa == host_address(leaf->gpa, page) &&
			leaf->state.granted == page.permissions && leaf->state.type == page.type,
		"the leaf at %#" PRIx64 " differs from the reference", leaf->gpa);
	require(!(leaf->state.allowed & SLAT_WRITE) ||
			!memchr(&protected[index_of(leaf->gpa)], true, range.bytes / PAGE),
		"the leaf at %#" PRIx64 " should be write-protected", leaf->gpa);
	*checked_up_to = leaf->gpa + range.bytes;
}

void expect_tree_matches_reference(void)
{
	uint64_t checked_up_to = WINDOW;

	visit_leaves(SLAT_RANGE(WINDOW, WINDOW_BYTES), compare_leaf, &checked_up_to);
	expect_hole(checked_up_to, WINDOW + WINDOW_BYTES);
}
