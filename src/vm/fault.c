/* SPDX-License-Identifier: MIT */
/*
 * The fault handler. The host's look-up can sleep, so it runs outside the lock. Under the lock the
 * fault then takes the slot as it is by then, and uses of the answer only what no invalidation has
 * touched since.
 */
#include "tree/arguments.h"
#include "vm/backing.h"
#include "vm/copies.h"
#include "vm/log.h"

/* After so many that went out of date, the embedder gets its thread back. */
#define MAX_LOOK_UPS 8U

struct attempt {
	struct slat_agent *agent;
	/* Of the latest try under the lock. */
	enum slat_result result;
	/* Rounded down to the base page. */
	uint64_t gpa;
	unsigned int access;
	/* What was looked up, when, and the answer. */
	uint64_t slot_serial;
	uint64_t hva;
	uint64_t sequence;
	struct slat_host_page page;
	/* Open only for a page that is not writable. */
	struct slat_watch watch;
	bool is_watching;
	/* The result is find_page()'s own, and ends the fault whatever it is. */
	bool host_refused;
	/* It was the first write to its block, in a log that splits adaptively. */
	bool may_be_sweeping;
};

/*
 * Only base pages become writable here. The log is read after the change, so either this sees a
 * log that has just started, or that start's write-protection sees the change. If the slot at this
 * address changed meanwhile, the leaf may have been either one's.
 */
static enum slat_result fault_locklessly(struct slat_agent *agent, struct attempt *attempt)
{
	struct slat_vm *vm = agent->vm;
	const struct slat_extent *extent = slat_index_find(slat_vm_index(vm), attempt->gpa);
	enum slat_result result;

	if (!extent)
		return SLAT_MMIO;
	attempt->slot_serial = extent->slot->serial;
	attempt->hva = slat_hva_of(extent, attempt->gpa);

	result = slat_fast_fault(&agent->worker, SLAT_GPA(attempt->gpa), attempt->access, 0);
	if (result == SLAT_OK && (attempt->access & SLAT_WRITE)) {
		slat_log_page(vm, extent, attempt->gpa);
		slat_log_page(vm, slat_index_find(slat_vm_index(vm), attempt->gpa), attempt->gpa);
	}
	if (result == SLAT_OK || result == SLAT_SPURIOUS)
		return result;

	/* Saves the host a look-up, and a copy-on-write break. The shared path checks again. */
	if (attempt->access & ~slat_slot_permissions(slat_slot_flags(extent->slot)))
		return SLAT_DENIED;
	return SLAT_NOT_MAPPED;
}

static bool is_held_up(const struct slat_vm *vm, const struct attempt *attempt)
{
	return slat_unlikely(slat_any_invalidation_open(&vm->invalidations)) &&
	       slat_is_being_invalidated(&vm->invalidations,
					 slat_host_block(slat_vm_format(vm), attempt->hva, 0));
}

/* Lowers @level until the block is untouched. False if even the page is out of date. */
static bool avoid_invalidations(const struct slat_vm *vm, const struct attempt *attempt,
				unsigned int *level)
{
	const struct slat_invalidations *invalidations = &vm->invalidations;

	if (slat_likely(attempt->sequence == invalidations->sequence &&
			!slat_any_invalidation_open(invalidations)))
		return true;

	for (; slat_was_invalidated(invalidations,
				    slat_host_block(slat_vm_format(vm), attempt->hva, *level),
				    attempt->sequence);
	     --*level)
		if (!*level)
			return false;
	return true;
}

static unsigned int find_flags(unsigned int access)
{
	return access & SLAT_WRITE ? SLAT_FIND_WRITE : 0;
}

/*
 * A slow look-up could lose to a storm of invalidations elsewhere every time. It has brought the
 * page in, though, so one that does not wait should find it now.
 */
static void look_up_under_lock(struct slat_agent *agent, struct attempt *attempt)
{
	struct slat_host_page page;

	if (slat_find_page(agent, attempt->hva, find_flags(attempt->access) | SLAT_FIND_NO_WAIT,
			   &page) != SLAT_OK)
		return;
	attempt->page = page;
	attempt->sequence = slat_invalidation_sequence(&agent->vm->invalidations);
}

static struct slat_fault model_for(const struct slat_slot *slot)
{
	return (struct slat_fault){
		.permissions = slat_slot_permissions(slot->flags),
		.type = slat_slot_type(slot->flags),
		.flags = slot->log ? slat_log_fault_flags(slat_log_way(slot->log)) : 0,
	};
}

/* Adds the guest's and the host's part to the slot's. */
SLAT_INLINE void complete(struct slat_fault *fault, struct slat_agent *agent,
			  const struct slat_slot *slot, uint64_t gpa, unsigned int access,
			  const struct slat_host_page *page)
{
	agent->node = page->node;
	fault->gpa = SLAT_GPA(gpa);
	fault->hpa = page->hpa;
	fault->access = access;
	if (slat_unlikely(!page->writable))
		fault->permissions &= ~SLAT_WRITE;
	if (page->bytes)
		fault->max_level = slat_backed_level(agent->vm->tree, slot, gpa, page);
}

/*
 * Shared. A fault that maps one read-only base page needs no check. A huge one does, writable or
 * not: it could replace a table that maps the original, and until its TLB flush a writer would find
 * no PTE for what vCPUs still read.
 */
SLAT_INLINE enum slat_result check_originals(struct slat_vm *vm, struct slat_fault *fault,
					     uint64_t hva, const struct slat_host_page *page,
					     bool unaliased)
{
	if (slat_likely(!vm->may_map_originals) || (!page->writable && !fault->max_level))
		return SLAT_OK;
	return slat_check_fault_for_originals(vm, fault, hva, page, unaliased);
}

/* A write to such a page is denied, and maps nothing. */
SLAT_INLINE bool needs_watch(unsigned int access, const struct slat_host_page *page)
{
	return slat_unlikely(!page->writable) && !(access & SLAT_WRITE);
}

/* Shared, with no invalidation open. */
static void remember_slot(struct slat_agent *agent, const struct slat_slot *slot)
{
	struct slat_recent_slot *recent = &agent->recent;
	unsigned int straight = slat_slot_permissions(slot->flags);

	if (slat_ages_by_faults(slat_vm_format(agent->vm)))
		straight = 0;
	else if (slot->ever_logged)
		straight &= ~SLAT_WRITE;

	*recent = (struct slat_recent_slot){
		.version = agent->vm->version,
		.gpa = slot->gpa,
		.bytes = slot->bytes,
		.hva = slot->hva,
		.unaliased =
			agent->vm->may_map_originals && !slat_slot_has_aliases(agent->vm, slot),
		.model = model_for(slot),
		.slot = slot,
	};
	for (unsigned int access = 1; access <= SLAT_RWX; access++)
		recent->straight_to_lock |= (unsigned int)!(access & ~straight) << access;
}

/* SLAT_NOT_MAPPED if the look-up is out of date. */
static enum slat_result fault_shared(struct slat_agent *agent, struct attempt *attempt)
{
	struct slat_vm *vm = agent->vm;
	const struct slat_extent *extent = slat_index_find(vm->index, attempt->gpa);
	const struct slat_slot *slot = extent ? extent->slot : NULL;
	const int64_t tables = agent->worker.counts.tables;
	struct slat_fault fault;
	enum slat_result result;

	if (!slot || slot->serial != attempt->slot_serial ||
	    slot->hva + (attempt->gpa - slot->gpa) != attempt->hva)
		return SLAT_NOT_MAPPED;
	if (slot->closed)
		return SLAT_RETRY;
	if (slat_unlikely(slat_history_is_lost(&vm->invalidations, attempt->sequence)))
		look_up_under_lock(agent, attempt);

	if (!slat_any_invalidation_open(&vm->invalidations))
		remember_slot(agent, slot);

	fault = model_for(slot);
	complete(&fault, agent, slot, attempt->gpa, attempt->access, &attempt->page);
	if (!avoid_invalidations(vm, attempt, &fault.max_level))
		return SLAT_NOT_MAPPED;

	if (needs_watch(attempt->access, &attempt->page)) {
		/* The next page is likely read-only too, and the short path would waste a look-up.
		 */
		agent->recent.straight_to_lock &= 1U << SLAT_WRITE;
		if (!attempt->is_watching || !slat_watch_covers(vm, &attempt->watch, attempt->hva,
								&attempt->page, fault.max_level))
			return SLAT_NOT_MAPPED;
	}

	result = check_originals(vm, &fault, attempt->hva, &attempt->page, false);
	if (result == SLAT_OK)
		result = slat_fault(&agent->worker, &fault);
	if (result == SLAT_OK && (attempt->access & SLAT_WRITE)) {
		slat_log_page(vm, extent, attempt->gpa);
		attempt->may_be_sweeping =
			agent->worker.counts.tables > tables && slat_splits_adaptively(slot->log);
	}
	return result;
}

static bool try_fault_shared(void *context)
{
	struct attempt *attempt = context;

	slat_enter(attempt->agent, SLAT_SHARED);
	attempt->result = fault_shared(attempt->agent, attempt);
	slat_leave(attempt->agent);
	return attempt->result != SLAT_NO_TABLES;
}

static enum slat_result fault_with_tables(struct slat_agent *agent, struct attempt *attempt)
{
	struct slat_supply supply;

	if (slat_likely(try_fault_shared(attempt)))
		return attempt->result;
	supply = slat_agent_supply(agent, true);
	return slat_retry_with_tables(&supply, try_fault_shared, attempt) ? attempt->result
									  : SLAT_NO_MEMORY;
}

/* Another page is in the way, and it can only be the original of the one that was looked up. */
static SLAT_NOINLINE enum slat_result fault_on_a_copy(struct slat_agent *agent,
						      struct attempt *attempt)
{
	enum slat_result result;

	slat_evict_originals(agent, attempt->hva, &attempt->page);
	result = fault_with_tables(agent, attempt);
	return result == SLAT_OCCUPIED ? SLAT_NOT_MAPPED : result;
}

/* Leaves the watch for the caller to close. */
static enum slat_result look_up_and_map(struct slat_agent *agent, struct attempt *attempt)
{
	struct slat_vm *vm = agent->vm;
	const unsigned int flags = find_flags(attempt->access);
	enum slat_result result;

	attempt->sequence = slat_invalidation_sequence(&vm->invalidations);
	if (is_held_up(vm, attempt))
		return SLAT_RETRY;
	result = slat_find_page(agent, attempt->hva, flags, &attempt->page);
	if (result == SLAT_OK && needs_watch(attempt->access, &attempt->page)) {
		slat_watch_open(agent, &attempt->watch, attempt->hva, &attempt->page);
		attempt->is_watching = true;
		result = slat_find_page(agent, attempt->hva, flags, &attempt->page);
	}
	attempt->host_refused = result != SLAT_OK;
	if (result != SLAT_OK)
		return result;
	if (is_held_up(vm, attempt))
		return SLAT_RETRY;

	result = fault_with_tables(agent, attempt);
	if (slat_unlikely(result == SLAT_OCCUPIED) &&
	    __atomic_load_n(&vm->may_map_originals, __ATOMIC_RELAXED))
		return fault_on_a_copy(agent, attempt);
	return result;
}

enum slat_result slat_resolve_fault(struct slat_agent *agent, uint64_t gpa, unsigned int access,
				    bool *lockless)
{
	struct slat_vm *vm = agent->vm;
	struct attempt attempt;

	attempt.gpa = slat_round_down(slat_vm_format(vm), gpa, 0);
	attempt.agent = agent;
	attempt.access = access;
	attempt.may_be_sweeping = false;
	for (unsigned int look_ups = 1;; look_ups++) {
		enum slat_result result;

		slat_enter(agent, SLAT_LOCKLESS);
		result = fault_locklessly(agent, &attempt);
		slat_leave(agent);
		*lockless = result != SLAT_NOT_MAPPED;
		if (*lockless)
			return result;

		/* First, so that a slow allocation does not put the look-up out of date. */
		if (slat_needs_restock(&agent->cache)) {
			const struct slat_supply supply = slat_agent_supply(agent, false);

			slat_restock(&supply);
		}
		attempt.is_watching = false;
		result = look_up_and_map(agent, &attempt);
		if (slat_unlikely(attempt.is_watching))
			slat_watch_close(vm, &attempt.watch);
		if (slat_unlikely(attempt.may_be_sweeping))
			slat_split_ahead(agent, attempt.gpa);
		if (slat_likely(result != SLAT_NOT_MAPPED) || attempt.host_refused)
			return result;
		if (look_ups == MAX_LOOK_UPS)
			return SLAT_RETRY;
		slat_note(agent, SLAT_EVENT_RETRY);
	}
}

SLAT_INLINE enum slat_result count(struct slat_agent *agent, enum slat_result result, bool lockless)
{
	slat_note(agent, SLAT_EVENT_FAULT);
	if (slat_likely(result == SLAT_OK)) {
		if (lockless)
			slat_note(agent, SLAT_EVENT_FAST_FAULT);
	} else if (result == SLAT_SPURIOUS) {
		slat_note(agent, SLAT_EVENT_SPURIOUS_FAULT);
		result = SLAT_OK;
	} else if (result == SLAT_MMIO) {
		slat_note(agent, SLAT_EVENT_MMIO_FAULT);
	} else if (result == SLAT_RETRY) {
		slat_note(agent, SLAT_EVENT_RETRY);
	}
	return result;
}

static SLAT_NOINLINE enum slat_result handle_and_count(struct slat_agent *agent,
						       struct slat_gpa gpa, unsigned int access)
{
	enum slat_result result = slat_check_access_kind(access);
	bool lockless;

	if (result != SLAT_OK)
		return result;
	result = slat_resolve_fault(agent, gpa.value, access, &lockless);
	return count(agent, result, lockless);
}

/*
 * Most faults are in the same slot as the last one, with nothing changed since. Then one comparison
 * stands for all of the checks above, and the page is not one to log. Any surprise starts over
 * there.
 */
enum slat_result slat_vm_fault(struct slat_agent *agent, struct slat_gpa gpa, unsigned int access)
{
	const struct slat_recent_slot *recent = &agent->recent;
	struct slat_vm *vm = agent->vm;
	const uint64_t page_gpa = gpa.value & ~vm->tree->offset_mask[0];
	struct slat_host_page page;
	enum slat_result result;
	uint64_t hva;

	if (slat_unlikely(page_gpa - recent->gpa >= recent->bytes || access > SLAT_RWX ||
			  !(recent->straight_to_lock >> access & 1) ||
			  recent->version != __atomic_load_n(&vm->version, __ATOMIC_RELAXED)))
		return handle_and_count(agent, gpa, access);

	hva = recent->hva + (page_gpa - recent->gpa);
	result = slat_find_page(agent, hva, find_flags(access), &page);
	if (slat_likely(result == SLAT_OK)) {
		if (needs_watch(access, &page))
			return handle_and_count(agent, gpa, access);

		slat_enter(agent, SLAT_SHARED);
		result = SLAT_NOT_MAPPED;
		if (slat_likely(recent->version == vm->version)) {
			struct slat_fault fault = recent->model;

			complete(&fault, agent, recent->slot, page_gpa, access, &page);
			result = check_originals(vm, &fault, hva, &page, recent->unaliased);
			if (slat_likely(result == SLAT_OK))
				result = slat_fault(&agent->worker, &fault);
		}
		slat_leave(agent);

		if (slat_unlikely(result == SLAT_NOT_MAPPED || result == SLAT_NO_TABLES ||
				  result == SLAT_OCCUPIED))
			return handle_and_count(agent, gpa, access);
	}
	return count(agent, result, false);
}
