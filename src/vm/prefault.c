/* SPDX-License-Identifier: MIT */
/* Faulting a range in ahead of the guest, a leaf at a time. */
#include "vm/vm.h"

/* The end of the leaf at @gpa if it allows @access, or else of the base page. */
static uint64_t end_of_leaf(struct slat_agent *agent, uint64_t gpa, unsigned int access)
{
	const struct slat_format *format = slat_vm_format(agent->vm);
	struct slat_translation leaf;
	unsigned int level = 0;

	slat_enter(agent, SLAT_LOCKLESS);
	if (slat_lookup(agent->vm->tree, SLAT_GPA(gpa), &leaf) == SLAT_OK &&
	    slat_allows(format, leaf.entry, access))
		level = leaf.level;
	slat_leave(agent);
	return slat_round_down(format, gpa, level) + slat_span(format, level);
}

enum slat_result slat_vm_prefault(struct slat_agent *agent, struct slat_range *range,
				  unsigned int access)
{
	enum slat_result result = slat_check_range(agent->vm->tree, *range, 0, 0);

	if (result == SLAT_OK)
		result = slat_check_access_kind(access);
	if (result != SLAT_OK)
		return result;

	while (range->bytes) {
		uint64_t gpa = range->start.value;
		uint64_t done;
		bool lockless;

		result = slat_resolve_fault(agent, gpa, access, &lockless);
		if (result != SLAT_OK && result != SLAT_SPURIOUS)
			return result;
		done = slat_min(end_of_leaf(agent, gpa, access) - gpa, range->bytes);
		*range = SLAT_RANGE(gpa + done, range->bytes - done);
	}
	return SLAT_OK;
}
