/* SPDX-License-Identifier: MIT */
/* Adding, moving, reflagging and deleting slots while vCPUs run. */
#include "vm/slots.h"

#include "config.h"
#include "tree/arguments.h"
#include "vm/log.h"
#include "vm/vm.h"

#define SLOT_FLAGS (SLAT_SLOT_READ_ONLY | SLAT_SLOT_DEVICE)

/*
 * Takes the spare index, which is also the right to change the set of slots. Its last holder gives
 * it back after a grace period, so waiting for one is what keeps this from spinning.
 */
static struct slat_index *take_spare_index(struct slat_agent *agent)
{
	struct slat_index *spare;

	while (!(spare = __atomic_exchange_n(&agent->vm->spare_index, NULL, __ATOMIC_ACQUIRE))) {
		slat_wait_for_grace_period(agent);
		slat_relax(agent->vm->tree);
	}
	return spare;
}

static void put_spare_index(struct slat_vm *vm, struct slat_index *spare)
{
	__atomic_store_n(&vm->spare_index, spare, __ATOMIC_RELEASE);
}

/* Exclusive. Returns the index that @spare replaced, which is behind by this one change. */
static struct slat_index *publish(struct slat_vm *vm, struct slat_index *spare)
{
	struct slat_index *replaced = vm->index;

	spare->version = replaced->version + 1;
	__atomic_store_n(&vm->index, spare, __ATOMIC_RELEASE);
	slat_note_change(vm);
	return replaced;
}

/* With the spare index, so that the answer holds. */
static bool overlaps_another(const struct slat_vm *vm, struct slat_range range,
			     const struct slat_slot *own)
{
	const struct slat_extent *extent = slat_index_above(vm->index, range.start.value);

	if (extent && extent->slot == own)
		extent = slat_index_above(vm->index, extent->end);
	return extent && extent->start < range.start.value + range.bytes;
}

/*
 * Exclusive, and may yield. The slot stays in the index meanwhile, so that an invalidation still
 * finds the pages that are left. The gaps on either side go too, or the tables that the slot shares
 * with them would stay for good.
 */
static void unmap_slot(struct slat_agent *agent, struct slat_slot *slot)
{
	const struct slat_index *index = agent->vm->index;
	const struct slat_extent *below = slat_index_below(index, slot->gpa);
	const struct slat_extent *above = slat_index_above(index, slot->gpa + slot->bytes);
	uint64_t start = below ? below->end : 0;
	uint64_t end = above ? above->start : slat_gpa_limit(slat_vm_format(agent->vm));
	struct slat_range range = SLAT_RANGE(start, end - start);

	slot->closed = true;
	slat_note_change(agent->vm);
	slat_cannot_fail(slat_unmap(&agent->worker, &range, SLAT_UNMAP_WHOLE_LEAVES));
	slot->closed = false;
}

static enum slat_result check_flags(const struct slat_vm *vm, unsigned int flags)
{
	if (flags & ~SLOT_FLAGS)
		return SLAT_BAD_FLAGS;
	return slat_check_leaf(vm->tree, slat_slot_permissions(flags), slat_slot_type(flags));
}

static enum slat_result check_slot(const struct slat_vm *vm, const struct slat_slot_config *config)
{
	enum slat_result result = slat_check_range(vm->tree, config->range, 0, 0);

	if (result == SLAT_OK)
		result = check_flags(vm, config->flags);
	if (result != SLAT_OK)
		return result;
	return slat_check_hva_range(vm, config->hva, config->range.bytes);
}

/* With the spare index, which this exchanges for the one to give back. */
static enum slat_result insert(struct slat_agent *agent, struct slat_slot *slot,
			       struct slat_index **spare)
{
	struct slat_vm *vm = agent->vm;

	if (vm->index->count == SLAT_MAX_SLOTS)
		return SLAT_TOO_MANY_SLOTS;
	if (overlaps_another(vm, slat_slot_range(slot), NULL))
		return SLAT_SLOTS_OVERLAP;

	slot->serial = vm->index->version;
	slat_index_add(*spare, slot, slot->gpa);
	slat_enter(agent, SLAT_EXCLUSIVE);
	*spare = publish(vm, *spare);
	slat_leave(agent);

	slat_wait_for_grace_period(agent);
	slat_index_add(*spare, slot, slot->gpa);
	return SLAT_OK;
}

enum slat_result slat_slot_add(struct slat_agent *agent, const struct slat_slot_config *config,
			       struct slat_slot **slot)
{
	struct slat_vm *vm = agent->vm;
	struct slat_slot_config copy;
	struct slat_index *spare;
	struct slat_slot *made;
	enum slat_result result = slat_config_copy(&copy, sizeof(copy), config);

	if (result == SLAT_OK)
		result = check_slot(vm, &copy);
	if (result != SLAT_OK)
		return result;

	made = slat_vm_alloc(vm, sizeof(*made));
	if (!made)
		return SLAT_NO_MEMORY;
	*made = (struct slat_slot){
		.gpa = copy.range.start.value,
		.hva = copy.hva.value,
		.bytes = copy.range.bytes,
		.pages = copy.range.bytes >> slat_vm_format(vm)->shift[0],
		.flags = copy.flags,
	};

	spare = take_spare_index(agent);
	result = insert(agent, made, &spare);
	put_spare_index(vm, spare);

	if (result == SLAT_OK)
		*slot = made;
	else
		slat_vm_free(vm, made, sizeof(*made));
	return result;
}

static void reindex(struct slat_index *index, struct slat_slot *slot, const struct slat_gpa *start)
{
	slat_index_remove(index, slot);
	if (start)
		slat_index_add(index, slot, start->value);
}

/* Unmaps the slot and takes it out of the index. Unless @start is NULL, it goes back in there. */
static enum slat_result relocate(struct slat_agent *agent, struct slat_slot *slot,
				 const struct slat_gpa *start)
{
	struct slat_vm *vm = agent->vm;
	struct slat_index *spare = take_spare_index(agent);

	if (start && overlaps_another(vm, SLAT_RANGE(start->value, slot->bytes), slot)) {
		put_spare_index(vm, spare);
		return SLAT_SLOTS_OVERLAP;
	}

	reindex(spare, slot, start);
	slat_enter(agent, SLAT_EXCLUSIVE);
	unmap_slot(agent, slot);
	if (start)
		slot->gpa = start->value;
	spare = publish(vm, spare);
	slat_leave(agent);

	slat_wait_for_grace_period(agent);
	reindex(spare, slot, start);
	put_spare_index(vm, spare);
	return SLAT_OK;
}

enum slat_result slat_slot_move(struct slat_agent *agent, struct slat_slot *slot,
				struct slat_gpa start)
{
	enum slat_result result =
		slat_check_range(agent->vm->tree, SLAT_RANGE(start.value, slot->bytes), 0, 0);

	if (result != SLAT_OK)
		return result;
	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;
	if (start.value != slot->gpa)
		result = relocate(agent, slot, &start);
	slat_slot_release(slot);
	return result;
}

enum slat_result slat_slot_delete(struct slat_agent *agent, struct slat_slot *slot)
{
	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;
	slat_cannot_fail(relocate(agent, slot, NULL));
	slat_log_free(agent->vm, slot->log);
	slat_vm_free(agent->vm, slot, sizeof(*slot));
	return SLAT_OK;
}

enum slat_result slat_slot_set_flags(struct slat_agent *agent, struct slat_slot *slot,
				     unsigned int flags)
{
	enum slat_result result = check_flags(agent->vm, flags);
	struct slat_range range;
	unsigned int changed;

	if (result != SLAT_OK)
		return result;
	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;

	slat_enter(agent, SLAT_EXCLUSIVE);
	range = slat_slot_range(slot);
	changed = slot->flags ^ flags;
	__atomic_store_n(&slot->flags, flags, __ATOMIC_RELAXED);
	slat_note_change(agent->vm);
	/* No leaf crosses a slot's edge, so neither splits. Faults grant more when it is asked for.
	 */
	slot->closed = true;
	if (changed & SLAT_SLOT_DEVICE)
		slat_cannot_fail(slat_unmap(&agent->worker, &range, SLAT_UNMAP_WHOLE_LEAVES));
	else if (changed & flags & SLAT_SLOT_READ_ONLY)
		slat_cannot_fail(slat_set_permissions(&agent->worker, &range,
						      slat_slot_permissions(flags), 0));
	slot->closed = false;
	slat_leave(agent);

	slat_slot_release(slot);
	return SLAT_OK;
}
