/* SPDX-License-Identifier: MIT */
/* Each format as its hardware sees it. Nothing here comes from src/format/. */
#ifndef TESTS_ARCH_H
#define TESTS_ARCH_H

#include <slat/format.h>

#define BIT(n) (UINT64_C(1) << (n))
#define BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))

enum entry_kind {
	ENTRY_INVALID,
	ENTRY_TABLE,
	ENTRY_LEAF,
	ENTRY_MISCONFIGURED
};

struct decoded {
	uint64_t address;
	enum entry_kind kind;
	unsigned int allowed;
	enum slat_memory_type type;
};

struct arch {
	const char *name;
	/* 0 for the fake format, which the library does not know. */
	enum slat_format_kind kind;
	/* For slat_format_make(). */
	unsigned int flags;
	unsigned int levels;
	unsigned int max_leaf_level;
	/* An entry of level n spans 1 << shift[n] bytes. */
	unsigned int shift[SLAT_MAX_LEVELS + 1];
	unsigned int hpa_bits;
	/* What hardware sets in a leaf, and in a table entry that it walks through. 0 for nothing.
	 */
	uint64_t accessed_bit;
	uint64_t dirty_bit;
	uint64_t table_accessed_bit;
	bool has_execute_only;
	bool break_before_make;
	struct decoded (*decode)(uint64_t entry, unsigned int level);
};

#define ARCH_COUNT 7U

extern const struct arch *const all_archs[ARCH_COUNT];
/* The one under test. */
extern const struct arch *arch;

/* The library's description of the format under test. */
const struct slat_format *arch_format(void);

static inline uint64_t span(unsigned int level)
{
	return BIT(arch->shift[level]);
}

static inline unsigned int entries_at(unsigned int level)
{
	return 1U << (arch->shift[level + 1] - arch->shift[level]);
}

static inline unsigned int index_at(uint64_t gpa, unsigned int level)
{
	return (unsigned int)(gpa >> arch->shift[level]) & (entries_at(level) - 1);
}

static inline uint64_t block_start(uint64_t address, unsigned int level)
{
	return address & ~(span(level) - 1);
}

static inline bool overlaps(struct slat_range range, uint64_t start, uint64_t bytes)
{
	return start < range.start.value + range.bytes && range.start.value < start + bytes;
}

#endif
