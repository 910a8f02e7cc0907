/* SPDX-License-Identifier: MIT */
/*
 * The walk over every place where the guest has some of a host range. Any mode.
 *
 * It offers to yield between two aliases, and its user may yield within one. If the slots have
 * changed by then, the index may be gone and the guest addresses another slot's, so the walk starts
 * over. Between yields they cannot be, as a slot's change ends with a grace period.
 */
#ifndef SLAT_SRC_VM_ALIASES_H
#define SLAT_SRC_VM_ALIASES_H

#include "vm/vm.h"

/* Starts as zeros but for the first two. */
struct slat_aliases {
	struct slat_agent *agent;
	struct slat_host_range host;

	/* The alias, and how far into the host range it starts. */
	struct slat_range range;
	uint64_t offset;
	/* For the work on it: SLAT_NO_YIELD once the walk has started over too often, or 0. */
	unsigned int flags;
	unsigned int restarts;

	const struct slat_index *index;
	uint64_t version;
	const struct slat_extent *extent;
};

/* The guest addresses that a host @extent gives to the part of @host that it has. */
static inline struct slat_range slat_alias_range(const struct slat_extent *extent,
						 struct slat_host_range host)
{
	const uint64_t start = slat_max(host.start, extent->start);

	return SLAT_RANGE(extent->gpa + (start - extent->start),
			  slat_min(host.end, extent->end) - start);
}

/* False after the last. */
bool slat_next_alias(struct slat_aliases *aliases);

/* Whether the slots are still those that the alias was found in. */
static inline bool slat_alias_is_current(const struct slat_aliases *aliases)
{
	return slat_vm_index(aliases->agent->vm)->version == aliases->version;
}

#endif
