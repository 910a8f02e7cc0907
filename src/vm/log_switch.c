/* SPDX-License-Identifier: MIT */
/* Starting and stopping a slot's log. The slot is claimed, so it keeps its place throughout. */
#include "vm/log.h"

void slat_log_free(const struct slat_vm *vm, struct slat_log *log)
{
	if (log)
		slat_vm_free(vm, log, slat_log_bytes(log->words));
}

/* Exclusive, so that no fault or merge that saw the earlier state is still running. */
static void publish_log(struct slat_agent *agent, struct slat_slot *slot, struct slat_log *log)
{
	slat_enter(agent, SLAT_EXCLUSIVE);
	slot->ever_logged = true;
	slat_note_change(agent->vm);
	__atomic_store_n(&slot->log, log, __ATOMIC_SEQ_CST);
	/* In partnership with slat_log_of(): leaves and pages are read only after this store. */
	__sync_synchronize();
	slat_leave(agent);
}

static void arm_leaves(struct slat_agent *agent, struct slat_range range, struct slat_log *log)
{
	slat_enter(agent, SLAT_SHARED);
	agent->cleaning = true;
	slat_cannot_fail(slat_arm_log(&agent->worker, range, slat_log_way(log)));
	agent->cleaning = false;
	slat_flush(&agent->worker);
	__atomic_store_n(&log->started, true, __ATOMIC_RELAXED);
	slat_leave(agent);
}

static enum slat_result start(struct slat_agent *agent, struct slat_slot *slot, unsigned int flags)
{
	size_t words = slat_log_words(slot);
	struct slat_log *log;

	if (slot->log)
		return SLAT_ALREADY_LOGGING;
	log = slat_vm_alloc(agent->vm, slat_log_bytes(words));
	if (!log)
		return SLAT_NO_MEMORY;
	__builtin_memset(log, 0, slat_log_bytes(words));
	log->words = words;
	log->flags = flags;

	publish_log(agent, slot, log);
	/* First, so that the guest goes on writing without faults for as long as this takes. */
	if (flags & SLAT_LOG_SPLIT_EAGERLY)
		slat_split_eagerly(agent, slot);
	arm_leaves(agent, slat_slot_range(slot), log);
	return SLAT_OK;
}

static enum slat_result check_log_flags(const struct slat_vm *vm, unsigned int flags)
{
	const unsigned int ways = SLAT_LOG_DIRTY_BITS | SLAT_LOG_SCAN;
	const unsigned int splits = SLAT_LOG_SPLIT_EAGERLY | SLAT_LOG_SPLIT_ON_FAULTS;

	if ((flags & ~(ways | splits)) || (flags & ways) == ways || (flags & splits) == splits)
		return SLAT_BAD_FLAGS;
	if (((flags & ways) && !slat_vm_format(vm)->hardware_sets_dirty) ||
	    ((flags & SLAT_LOG_DIRTY_BITS) && !vm->has_pml))
		return SLAT_NO_DIRTY_BIT;
	return SLAT_OK;
}

enum slat_result slat_log_start(struct slat_agent *agent, struct slat_slot *slot,
				unsigned int flags)
{
	enum slat_result result = check_log_flags(agent->vm, flags);

	if (result != SLAT_OK)
		return result;
	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;
	result = start(agent, slot, flags);
	slat_slot_release(slot);
	return result;
}

enum slat_result slat_log_stop(struct slat_agent *agent, struct slat_slot *slot)
{
	struct slat_log *log;

	if (!slat_slot_try_claim(slot))
		return SLAT_SLOT_BUSY;

	log = slot->log;
	if (log) {
		publish_log(agent, slot, NULL);
		slat_merge_slot(agent, slot);
		slat_wait_for_grace_period(agent);
		slat_log_free(agent->vm, log);
	}
	slat_slot_release(slot);
	return log ? SLAT_OK : SLAT_NOT_LOGGING;
}
