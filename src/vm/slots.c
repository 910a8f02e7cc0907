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

/* Exclusive, with the spare index. Returns the index that it replaced. */
static struct slat_index *publish(struct slat_vm *vm, struct slat_index *spare,
				  const struct slat_slot *removed, struct slat_slot *added)
{
	struct slat_index *replaced = vm->index;

	slat_index_derive(spare, replaced, removed, added);
	__atomic_store_n(&vm->index, spare, __ATOMIC_RELEASE);
	slat_note_change(vm);
	return replaced;
}

/* With the spare index, so that the answer holds. */
static bool overlaps_another(const struct slat_vm *vm, struct slat_range range,
			     const struct slat_slot *own)
{
	const struct slat_index *index = vm->index;

	for (size_t i = slat_index_above(index, range.start.value);
	     i < index->count && index->by_gpa[i].start < range.start.value + range.bytes; i++)
		if (index->by_gpa[i].slot != own)
			return true;
	return false;
}

/*
 * Exclusive, and may yield. The slot stays in the index meanwhile, so that an invalidation still
 * finds the pages that are left. The gaps on either side go too, or the tables that the slot shares
 * with them would stay for good.
 */
static void unmap_slot(struct slat_agent *agent, struct slat_slot *slot)
{
	const struct slat_index *index = agent->vm->index;
	size_t position = slat_index_above(index, slot->gpa);
	uint64_t start = position ? index->by_gpa[position - 1].end : 0;
	uint64_t end = position + 1 < index->count ? index->by_gpa[position + 1].start
						   : slat_gpa_limit(slat_vm_format(agent->vm));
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

/* Replaces *@spare by an index with room for more, and makes another such in *@second. */
static enum slat_result grow_indexes(struct slat_vm *vm, struct slat_index **spare,
				     struct slat_index **second)
{
	size_t capacity = slat_index_capacity(vm->index->count + 1);
	size_t bytes = slat_index_bytes(capacity);
	void *one = slat_vm_alloc(vm, bytes);
	void *other = one ? slat_vm_alloc(vm, bytes) : NULL;

	if (!other) {
		if (one)
			slat_vm_free(vm, one, bytes);
		return SLAT_NO_MEMORY;
	}
	slat_vm_free_index(vm, *spare);
	*spare = slat_index_init(one, capacity);
	*second = slat_index_init(other, capacity);
	return SLAT_OK;
}

/* With the spare index, which this exchanges for the one to give back. */
static enum slat_result insert(struct slat_agent *agent, struct slat_slot *slot,
			       struct slat_index **spare)
{
	struct slat_vm *vm = agent->vm;
	struct slat_index *second = NULL;

	if (vm->index->count == SLAT_MAX_SLOTS)
		return SLAT_TOO_MANY_SLOTS;
	if (overlaps_another(vm, slat_slot_range(slot), NULL))
		return SLAT_SLOTS_OVERLAP;
	if (vm->index->count == (*spare)->capacity && grow_indexes(vm, spare, &second) != SLAT_OK)
		return SLAT_NO_MEMORY;

	slot->serial = vm->index->version;
	slat_enter(agent, SLAT_EXCLUSIVE);
	*spare = publish(vm, *spare, NULL, slot);
	slat_leave(agent);
	slat_wait_for_grace_period(agent);

	if (second) {
		slat_vm_free_index(vm, *spare);
		*spare = second;
	}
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

	slat_enter(agent, SLAT_EXCLUSIVE);
	unmap_slot(agent, slot);
	if (start)
		slot->gpa = start->value;
	spare = publish(vm, spare, slot, start ? slot : NULL);
	slat_leave(agent);

	slat_wait_for_grace_period(agent);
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
