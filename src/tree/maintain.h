/* SPDX-License-Identifier: MIT */
/*
 * Cache maintenance: before a leaf lets the guest at pages in a new way, and after it is gone. It
 * follows what is granted, not what is allowed, so a split and a fast fault never need any.
 */
#ifndef SLAT_SRC_TREE_MAINTAIN_H
#define SLAT_SRC_TREE_MAINTAIN_H

#include "tree/report.h"

void slat_call_maintainer(struct slat_worker *worker, uint64_t leaf, uint64_t bytes,
			  const uint64_t *old_leaf);

/* Leaves like @leaf are about to map @bytes, from its address on, where there may be holes. */
static inline void slat_maintain_for_new(struct slat_worker *worker, uint64_t leaf, uint64_t bytes)
{
	if (slat_unlikely(worker->tree->host.maintain_caches))
		slat_call_maintainer(worker, leaf, bytes, NULL);
}

/* @leaf is about to replace whatever is at @place. */
static inline void slat_maintain_for(struct slat_worker *worker, const struct slat_place *place,
				     uint64_t leaf)
{
	const struct slat_format *format = &worker->tree->format;

	if (slat_unlikely(worker->tree->host.maintain_caches))
		slat_call_maintainer(
			worker, leaf, slat_span(format, place->level),
			slat_is_leaf(format, place->entry, place->level) ? &place->entry : NULL);
}

/*
 * The leaves of @group are unmapped and flushed. A guest with its caches off wrote straight to
 * memory, and the host may hold older lines of the same pages. Age and dirty bits do not tell:
 * they may have been cleared since.
 */
void slat_clean_removed(struct slat_worker *worker, const struct slat_group *group);

#endif
