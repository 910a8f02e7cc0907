/* SPDX-License-Identifier: MIT */
/* A VM's own state, and that of the agents that work on it. */
#ifndef SLAT_SRC_VM_VM_H
#define SLAT_SRC_VM_VM_H

#include <slat/vm.h>

#include "seam.h"
#include "tree/arguments.h"
#include "tree/walk.h"
#include "vm/invalidations.h"
#include "vm/slots.h"

enum slat_event {
	SLAT_EVENT_FAULT,
	SLAT_EVENT_FAST_FAULT,
	SLAT_EVENT_SPURIOUS_FAULT,
	SLAT_EVENT_MMIO_FAULT,
	SLAT_EVENT_RETRY,
	SLAT_EVENT_INVALIDATION,
	SLAT_EVENT_FLUSH,
	SLAT_EVENT_YIELD,
	SLAT_EVENTS,
};

struct slat_vm {
	/* Faults only read this part. */
	struct slat_tree *tree;
	struct slat_index *index;
	/* Steps, in exclusive mode, when a slot or log changes or an invalidation begins. Never 0.
	 */
	uint64_t version;
	/* The embedder's. The tree has one whose callbacks pass through the agents. */
	struct slat_host host;
	bool has_pml;
	/* A fault has met a host page that is not writable. Set for good, in exclusive mode. */
	bool may_map_originals;
	struct slat_invalidations invalidations;

	/* The one that is not published. Whoever changes the set of slots takes it from here. */
	struct slat_index *spare_index;
	struct slat_index indexes[2];

	/* Guards the list of open watches: see copies.h. */
	_Alignas(64) struct slat_spin watches_lock;
	struct slat_watch *watches;

	/* Guards the list, and the sum over it. */
	_Alignas(64) struct slat_spin agents_lock;
	struct slat_agent *agents;
	/* Of agents that are gone. */
	int64_t events[SLAT_EVENTS];
	struct slat_cache_group caches;
};

/*
 * The slot of the agent's latest fault. While the VM's version is the same, so is the slot, and no
 * invalidation is open or has come and gone.
 */
struct slat_recent_slot {
	uint64_t version;
	uint64_t gpa;
	uint64_t bytes;
	uint64_t hva;
	/* Bit n is for access n: the slot allows it, and no lockless fault could restore it. */
	unsigned int straight_to_lock;
	/* It is known to share no host address with another slot. */
	bool unaliased;
	/* The slot's part of a fault. */
	struct slat_fault model;
	/* Only under the lock, and after checking the version. */
	const struct slat_slot *slot;
};

#define SLAT_NODE_NOT_ASKED (-__INT_MAX__)

/* Aligned, so that no two agents write the same cache line. */
struct slat_agent {
	_Alignas(64) struct slat_worker worker;
	struct slat_vm *vm;
	void *caller;
	struct slat_recent_slot recent;
	enum slat_mode mode;
	bool in_mode;
	/* Dirty state that leaves the tree now is being cleared on purpose, and is not logged. */
	bool cleaning;
	/* Of the page that its fault has looked up, or SLAT_NODE_NOT_ASKED. */
	int node;
	int64_t events[SLAT_EVENTS];
	struct slat_cache cache;
	/* The tree's generation when the agent last waited for tables. */
	uint64_t waited_at;
	struct slat_agent *next;
};

static inline const struct slat_format *slat_vm_format(const struct slat_vm *vm)
{
	return &vm->tree->format;
}

/* Acquires, in partnership with the change that published it. Good until the mode is left. */
static inline const struct slat_index *slat_vm_index(const struct slat_vm *vm)
{
	return __atomic_load_n(&vm->index, __ATOMIC_ACQUIRE);
}

/* Exclusive. Atomic, because a fault also reads the version before it takes the lock. */
static inline void slat_note_change(struct slat_vm *vm)
{
	__atomic_store_n(&vm->version, vm->version + 1, __ATOMIC_RELAXED);
}

static inline void slat_note(struct slat_agent *agent, enum slat_event event)
{
	slat_count(&agent->events[event], 1);
}

static inline void slat_enter(struct slat_agent *agent, enum slat_mode mode)
{
	agent->vm->host.enter(agent->caller, mode);
	agent->mode = mode;
	if (SLAT_CHECKS_MODES)
		agent->in_mode = true;
}

static inline void slat_leave(struct slat_agent *agent)
{
	if (SLAT_CHECKS_MODES)
		agent->in_mode = false;
	agent->vm->host.leave(agent->caller, agent->mode);
}

static inline void slat_wait_for_grace_period(struct slat_agent *agent)
{
	agent->vm->host.wait_for_grace_period(agent->caller);
}

static inline void *slat_vm_alloc(const struct slat_vm *vm, size_t bytes)
{
	return vm->host.alloc(vm->host.context, bytes);
}

static inline void slat_vm_free(const struct slat_vm *vm, void *memory, size_t bytes)
{
	vm->host.free(vm->host.context, memory, bytes);
}

/* The last page of the address space is refused too, so that every range has an end. */
static inline enum slat_result slat_check_hva_range(const struct slat_vm *vm, struct slat_hva start,
						    uint64_t bytes)
{
	return slat_check_extent(slat_vm_format(vm), start.value, bytes, ~(uint64_t)0,
				 SLAT_RANGE_WRAPS);
}

/* Makes @host, a copy of the embedder's, the one for the VM's tree. */
void slat_route_through_agents(struct slat_host *host);

/* An agent on the caller's memory. */
void slat_agent_init(struct slat_agent *agent, struct slat_vm *vm, void *caller);
void slat_agent_finish(struct slat_agent *agent);
bool slat_vm_has_agents(struct slat_vm *vm);

/* Slots and logs may have changed afterwards. */
static inline void slat_agent_offer_to_yield(struct slat_agent *agent)
{
	slat_offer_to_yield(&agent->worker);
}

/* Unlocked. A fault that is not counted as one. Sets *@lockless if the lock was not needed. */
enum slat_result slat_resolve_fault(struct slat_agent *agent, uint64_t gpa, unsigned int access,
				    bool *lockless);

/* Exclusive, and may yield. Leaves the last flush to the caller. */
void slat_unmap_aliases(struct slat_agent *agent, struct slat_host_range host);

/* Unlocked, with the slot claimed. Brings its huge pages back. */
void slat_merge_slot(struct slat_agent *agent, const struct slat_slot *slot);

/* For the agent's cache. With @waits, it waits for tables that are being freed before it gives up.
 */
struct slat_supply slat_agent_supply(struct slat_agent *agent, bool waits);

/* Unlocked, with the logged slot claimed. If memory runs out, faults split the rest. */
void slat_split_eagerly(struct slat_agent *agent, const struct slat_slot *slot);

/* Unlocked, after a write to @gpa has linked a table. Splits what a sweep will write next. */
void slat_split_ahead(struct slat_agent *agent, uint64_t gpa);

#endif
