/* SPDX-License-Identifier: MIT */
/* Checking every leaf against its slot. */
#include "tree/ops.h"
#include "vm/log.h"

static const char *check_against_log(const struct slat_format *format, const struct slat_slot *slot,
				     const struct slat_pte_ref *place)
{
	const struct slat_log *log = slot->log;
	uint64_t page = (place->gpa - slot->gpa) >> format->shift[0];

	if (!log || !log->started ||
	    !slat_allows(format, slat_mkyoung(format, place->entry), SLAT_WRITE))
		return NULL;
	if (place->level)
		return "a huge leaf is writable in a logged slot";
	if (!slat_logs_by_dirty_bits(log) &&
	    !(__atomic_load_n(&log->bitmap[page / 64], __ATOMIC_RELAXED) & SLAT_BIT(page % 64)))
		return "a page is writable, but not in the log";
	return NULL;
}

static const char *check_against_slot(void *context, const struct slat_pte_ref *place)
{
	const struct slat_vm *vm = context;
	const struct slat_format *format = slat_vm_format(vm);
	const struct slat_extent *extent = slat_index_find(vm->index, place->gpa);
	struct slat_leaf_state leaf = slat_format_decode(format, place->entry);

	if (!extent || place->gpa + slat_span(format, place->level) > extent->end)
		return "a leaf is not inside one slot";
	/* The thread that is changing it has yielded half way. */
	if (extent->slot->closed)
		return NULL;
	if (leaf.granted & ~slat_slot_permissions(extent->slot->flags))
		return "a leaf grants more than its slot";
	if (leaf.type != slat_slot_type(extent->slot->flags))
		return "a leaf's memory type is not that of its slot";
	return check_against_log(format, extent->slot, place);
}

enum slat_result slat_vm_check(struct slat_agent *agent, struct slat_problem *problem)
{
	enum slat_result result;

	slat_enter(agent, SLAT_EXCLUSIVE);
	result =
		slat_check_tree_and_leaves(agent->vm->tree, check_against_slot, agent->vm, problem);
	slat_leave(agent);
	return result;
}
