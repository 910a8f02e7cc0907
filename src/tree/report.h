/* SPDX-License-Identifier: MIT */
/* Telling the host of accessed and dirty state that leaves the tree. */
#ifndef SLAT_SRC_TREE_REPORT_H
#define SLAT_SRC_TREE_REPORT_H

#include "tree/change.h"

/* Up to SLAT_GROUP neighbouring entries, none of them a table. */
struct slat_group {
	const uint64_t *entries;
	unsigned int count;
	unsigned int level;
	/* Any address that the first entry covers. */
	uint64_t gpa;
};

/* Bit i is about entry i of a group. */
struct slat_group_state {
	uint64_t accessed;
	uint64_t dirty;
	unsigned int leaves;
	/* Some leaf is clean and granted writing. */
	bool can_become_dirty;
};

struct slat_group_state slat_read_group(const struct slat_format *format,
					const struct slat_group *group);

void slat_report(struct slat_worker *worker, const struct slat_group *group, uint64_t accessed,
		 uint64_t dirty);

/* Reports and uncounts the leaves in a group of removed entries, which are in @state. */
static inline void slat_report_removed(struct slat_worker *worker, const struct slat_group *group,
				       struct slat_group_state state)
{
	slat_report(worker, group, state.accessed, state.dirty);
	slat_count_leaves(worker, group->level, -(int64_t)state.leaves);
}

/* Reports the leaf that was at @place, if it was dirty and @changed is not. */
void slat_report_if_cleaned(struct slat_worker *worker, const struct slat_place *place,
			    uint64_t changed);

static inline struct slat_group slat_group_of_one(const struct slat_place *place)
{
	return (struct slat_group){ &place->entry, 1, place->level, place->gpa };
}

#endif
