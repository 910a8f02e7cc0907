/* SPDX-License-Identifier: MIT */
/* Operations on the huge page at BASE, in the form that a race takes. */
#ifndef TESTS_MODEL_BLOCK_H
#define TESTS_MODEL_BLOCK_H

#include "ops.h"

/* The page that the guest uses. */
#define PROBE (BASE + PAGE)

static inline void unmap_probe(void)
{
	unmap(PROBE, PAGE);
}

static inline void unmap_block(void)
{
	unmap(BASE, HUGE);
}

static inline void unmap_upper_table(void)
{
	unmap(BASE, GIANT);
}

static inline void split_block(void)
{
	split(BASE, HUGE, 0);
}

static inline void merge_block(void)
{
	merge(BASE, HUGE, SLAT_MERGE_FILL);
}

static inline void drop_block(void)
{
	merge(BASE, HUGE, SLAT_MERGE_DROP);
}

static inline void protect_block(void)
{
	write_protect(BASE, HUGE);
}

static inline void clean_block(void)
{
	clear_dirty(BASE, HUGE);
}

static inline void harvest_block(void)
{
	harvest(BASE, HUGE);
}

static inline void make_read_only(void)
{
	set_permissions(BASE, HUGE, SLAT_READ);
}

static inline void age_block(void)
{
	age(BASE, HUGE, 0);
}

#endif
