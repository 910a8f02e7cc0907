/* SPDX-License-Identifier: MIT */
#include "vm/copies.h"

#include "tree/pte.h"
#include "vm/aliases.h"
#include "vm/backing.h"

/* As much of the host page around @hva as one leaf could map. */
static struct slat_host_range whole_host_page(const struct slat_tree *tree, uint64_t hva,
					      const struct slat_host_page *page)
{
	unsigned int level = 0;

	while (level < tree->max_leaf_level && page->bytes > tree->offset_mask[level + 1])
		level++;
	return slat_host_block(&tree->format, hva, level);
}

static bool watches_some_of(const struct slat_watch *watch, struct slat_host_range host)
{
	return watch->host.start < host.end && host.start < watch->host.end;
}

void slat_watch_open(struct slat_agent *agent, struct slat_watch *watch, uint64_t hva,
		     const struct slat_host_page *page)
{
	struct slat_vm *vm = agent->vm;

	/* Exclusive, so that the faults that did not check are over before the next look-up. */
	if (!__atomic_load_n(&vm->may_map_originals, __ATOMIC_ACQUIRE)) {
		slat_enter(agent, SLAT_EXCLUSIVE);
		__atomic_store_n(&vm->may_map_originals, true, __ATOMIC_RELEASE);
		slat_leave(agent);
	}

	watch->host = whole_host_page(vm->tree, hva, page);
	watch->displacement = page->hpa.value - hva;
	slat_spin_lock(&vm->watches_lock, &vm->host);
	watch->next = vm->watches;
	__atomic_store_n(&vm->watches, watch, __ATOMIC_RELEASE);
	slat_spin_unlock(&vm->watches_lock);
	/* In partnership with is_original_watched(). */
	__sync_synchronize();
}

void slat_watch_close(struct slat_vm *vm, struct slat_watch *watch)
{
	struct slat_watch **link = &vm->watches;

	slat_spin_lock(&vm->watches_lock, &vm->host);
	while (*link != watch)
		link = &(*link)->next;
	/* Whoever sees the watch gone sees its leaf. */
	__atomic_store_n(link, watch->next, __ATOMIC_RELEASE);
	slat_spin_unlock(&vm->watches_lock);
}

bool slat_watch_covers(const struct slat_vm *vm, const struct slat_watch *watch, uint64_t hva,
		       const struct slat_host_page *page, unsigned int level)
{
	const struct slat_host_range block = slat_host_block(slat_vm_format(vm), hva, level);

	return watch->host.start <= block.start && block.end <= watch->host.end &&
	       watch->displacement == page->hpa.value - hva;
}

static bool is_original_watched(struct slat_vm *vm, struct slat_host_range host,
				uint64_t displacement)
{
	bool watched = false;

	/* In partnership with slat_watch_open(): the copy was made before this point. */
	__sync_synchronize();
	if (!__atomic_load_n(&vm->watches, __ATOMIC_ACQUIRE))
		return false;

	slat_spin_lock(&vm->watches_lock, &vm->host);
	for (const struct slat_watch *watch = vm->watches; watch; watch = watch->next)
		watched |= watches_some_of(watch, host) && watch->displacement != displacement;
	slat_spin_unlock(&vm->watches_lock);
	return watched;
}

/* Whether every leaf in @range maps the memory that starts at @hpa. */
static enum slat_result check_alias(const struct slat_tree *tree, struct slat_range range,
				    uint64_t hpa, unsigned int level)
{
	const struct slat_format *format = &tree->format;
	const uint64_t end = range.start.value + range.bytes;
	struct slat_pte_ref place = slat_find_pte(tree, range.start.value, 0);

	for (;;) {
		uint64_t next = (place.gpa | tree->offset_mask[place.level]) + 1;

		if (place.level + 1 < level)
			return SLAT_BAD_LEVEL;
		if (slat_is_frozen(format, place.entry))
			return SLAT_RETRY;
		if (slat_is_present(format, place.entry) &&
		    slat_translate(format, &place) != hpa + (place.gpa - range.start.value))
			return SLAT_OCCUPIED;
		if (next >= end)
			return SLAT_OK;

		if (place.level || !slat_index(format, next, 0)) {
			place = slat_find_pte(tree, next, 0);
		} else {
			place.gpa = next;
			place.entry = slat_read_pte(++place.ptep);
		}
	}
}

enum slat_result slat_check_for_originals(struct slat_vm *vm, uint64_t hva,
					  const struct slat_host_page *page, unsigned int level)
{
	const struct slat_host_range host = slat_host_block(slat_vm_format(vm), hva, level);
	const uint64_t displacement = page->hpa.value - hva;
	const struct slat_extent *alias = NULL;
	enum slat_result result = SLAT_OK;

	/* First, because a watch is closed only after its leaf is in. */
	if (is_original_watched(vm, host, displacement))
		return SLAT_OCCUPIED;
	while (result == SLAT_OK &&
	       (alias = slat_index_next_alias(vm->index, alias, host.start, host.end)))
		result = check_alias(vm->tree, slat_alias_range(alias, host),
				     slat_max(host.start, alias->start) + displacement, level);
	return result;
}

bool slat_slot_has_aliases(const struct slat_vm *vm, const struct slat_slot *slot)
{
	const uint64_t end = slot->hva + slot->bytes;
	const struct slat_extent *first = slat_index_next_alias(vm->index, NULL, slot->hva, end);

	return slat_index_next_alias(vm->index, first, slot->hva, end) != NULL;
}

enum slat_result slat_check_fault_for_originals(struct slat_vm *vm, struct slat_fault *fault,
						uint64_t hva, const struct slat_host_page *page,
						bool unaliased)
{
	unsigned int level = fault->max_level;
	enum slat_result result;

	/* The only leaf is the fault's own, which slat_fault() compares. */
	if (unaliased && !level)
		return is_original_watched(vm, slat_host_block(slat_vm_format(vm), hva, 0),
					   page->hpa.value - hva)
			       ? SLAT_OCCUPIED
			       : SLAT_OK;

	/*
	 * A logged fault that finds a leaf grants one base page, and fills nothing. Without this,
	 * each would read every leaf of the host page.
	 */
	if (level && (fault->flags & SLAT_FAULT_LOGGED) &&
	    slat_is_present(slat_vm_format(vm), slat_find_pte(vm->tree, fault->gpa.value, 0).entry))
		level = 0;
	while ((result = slat_check_for_originals(vm, hva, page, level)) == SLAT_BAD_LEVEL)
		fault->max_level = --level;
	return result;
}

/*
 * Not an invalidation that faults must keep clear of: the host has the copy already, so only those
 * that are watching can still hold the original.
 */
void slat_evict_originals(struct slat_agent *agent, uint64_t hva, const struct slat_host_page *page)
{
	struct slat_vm *vm = agent->vm;
	const struct slat_host_range host = whole_host_page(vm->tree, hva, page);

	slat_note(agent, SLAT_EVENT_INVALIDATION);
	slat_enter(agent, SLAT_EXCLUSIVE);
	slat_spin_lock(&vm->watches_lock, &vm->host);
	for (struct slat_watch *watch = vm->watches; watch; watch = watch->next)
		if (watches_some_of(watch, host))
			watch->host = (struct slat_host_range){ 0, 0 };
	slat_spin_unlock(&vm->watches_lock);
	slat_unmap_aliases(agent, host);
	slat_flush(&agent->worker);
	slat_leave(agent);
}
