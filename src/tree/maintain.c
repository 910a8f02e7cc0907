/* SPDX-License-Identifier: MIT */
#include "tree/maintain.h"

static bool is_cacheable(const struct slat_format *format, uint64_t leaf)
{
	return (leaf & format->type_mask) == format->type_bits[SLAT_MEMORY_NORMAL];
}

static unsigned int needs_of(const struct slat_format *format, uint64_t leaf)
{
	return (is_cacheable(format, leaf) ? SLAT_CLEAN_DATA : 0) |
	       (slat_may_execute(format, leaf) ? SLAT_INVALIDATE_CODE : 0);
}

void slat_call_maintainer(struct slat_worker *worker, uint64_t leaf, uint64_t bytes,
			  const uint64_t *old_leaf)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	unsigned int work = needs_of(format, leaf) & ~(old_leaf ? needs_of(format, *old_leaf) : 0);

	if (work)
		tree->host.maintain_caches(worker->caller, SLAT_HPA(slat_address_of(format, leaf)),
					   bytes, work);
}

void slat_clean_removed(struct slat_worker *worker, const struct slat_group *group)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;

	for (unsigned int i = 0; tree->host.maintain_caches && i < group->count; i++) {
		const uint64_t leaf = slat_peek(&group->entries[i]);

		if (slat_is_present(format, leaf) && is_cacheable(format, leaf))
			tree->host.maintain_caches(
				worker->caller, SLAT_HPA(slat_address_of(format, leaf)),
				slat_span(format, group->level), SLAT_CLEAN_DATA);
	}
}
