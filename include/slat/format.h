/* SPDX-License-Identifier: MIT */
/* Page-table formats: their geometry, and what an entry's bits mean. Any mode. */
#ifndef SLAT_FORMAT_H
#define SLAT_FORMAT_H

#include <slat/types.h>

struct slat_format;

enum slat_format_kind {
	SLAT_FORMAT_EPT = 1,
	/* EPT on a CPU that sets no accessed or dirty bit. Faults stand in for both. */
	SLAT_FORMAT_EPT_NO_AD,
	/* Memory types assume the power-on PAT. */
	SLAT_FORMAT_NPT,
};

/* The format with 4 or 5 @levels (0 means 4), or NULL if there is none. */
const struct slat_format *slat_format_find(enum slat_format_kind kind, unsigned int levels);

unsigned int slat_format_levels(const struct slat_format *format);
unsigned int slat_format_max_leaf_level(const struct slat_format *format);
/* The bytes that one entry at @level spans. One past the top, it is all of guest memory; then 0. */
uint64_t slat_format_span(const struct slat_format *format, unsigned int level);
/* The size of every table but the root. */
size_t slat_format_table_bytes(const struct slat_format *format);
size_t slat_format_root_bytes(const struct slat_format *format);

struct slat_leaf_state {
	/* What the embedder granted. */
	unsigned int granted;
	/* What hardware allows now: less while logged, aged by faults, or under the NX rule. */
	unsigned int allowed;
	enum slat_memory_type type;
	bool accessed;
	bool dirty;
};

/* Decodes slat_translation.entry. */
struct slat_leaf_state slat_format_decode(const struct slat_format *format, uint64_t leaf);

#endif
