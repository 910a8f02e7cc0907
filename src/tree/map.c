/* SPDX-License-Identifier: MIT */
/* Mapping a range. In exclusive mode, no other thread can fill a non-present PTE. */
#include "tree/arguments.h"
#include "tree/flush.h"
#include "tree/link.h"
#include "tree/report.h"
#include "tree/ops.h"
#include "tree/walk.h"

static unsigned int largest_level(const struct slat_tree *tree, struct slat_range rest,
				  uint64_t hpa)
{
	unsigned int level = tree->max_leaf_level;

	while (slat_span(&tree->format, level) > rest.bytes ||
	       slat_offset_in(&tree->format, rest.start.value | hpa, level))
		level--;
	return level;
}

/* A leaf never changes its host page in one step: the old one is zapped and flushed first. */
static enum slat_result zap_before_mapping(struct slat_walk *walk)
{
	const struct slat_pte_ref *pte = &walk->pte;
	struct slat_range block = SLAT_RANGE(pte->gpa, slat_step_end(walk) - pte->gpa);
	enum slat_result result;

	if (!pte->level) {
		slat_zap_base_pages(walk->worker, pte, walk->count);
		slat_flush_if_stale(walk->worker);
		return SLAT_OK;
	}
	if (!slat_is_present(&walk->worker->tree->format, pte->entry))
		return SLAT_OK;

	/* This may yield, but it ends with the range zapped. The walk yields here at most once. */
	result = slat_unmap_valid_range(walk->worker, &block,
					(walk->flags & SLAT_NO_YIELD) | SLAT_UNMAP_TO_REPLACE);
	if (slat_is_table(&walk->worker->tree->format, pte->entry, pte->level))
		slat_walk_charge_table(walk);
	slat_walk_forget_path(walk);
	return result == SLAT_OK ? SLAT_RETRY : result;
}

static void fill_step(struct slat_walk *walk, uint64_t base_leaf)
{
	struct slat_worker *worker = walk->worker;
	const struct slat_tree *tree = worker->tree;
	const struct slat_pte_ref *pte = &walk->pte;
	uint64_t span = slat_span(&tree->format, pte->level);
	uint64_t leaf =
		slat_leaf_for_level(&tree->format, base_leaf, pte->level, tree->nx_huge_pages);

	slat_maintain_caches_for_new(worker, leaf, walk->count * span);
	for (unsigned int i = 0; i < walk->count; i++) {
		slat_store_pte(pte->ptep + i, leaf);
		slat_trace_pte(worker, pte->gpa + i * span, pte->level, tree->format.empty, leaf);
		leaf = slat_advanced(&tree->format, leaf, span);
	}
	slat_count_leaves(worker, pte->level, walk->count);
	slat_gather_grant_flush(worker, pte->gpa, slat_step_end(walk));
}

static enum slat_result check_mapping(const struct slat_tree *tree,
				      const struct slat_mapping *mapping, unsigned int flags)
{
	enum slat_result result = slat_check_range(tree, mapping->range, flags, 0);

	if (result == SLAT_OK)
		result = slat_check_host_range(tree, mapping->hpa, mapping->range.bytes);
	if (result == SLAT_OK)
		result = slat_check_leaf(tree, mapping->permissions, mapping->type);
	return result;
}

enum slat_result slat_map(struct slat_worker *worker, struct slat_mapping *mapping,
			  unsigned int flags)
{
	const struct slat_tree *tree = worker->tree;
	enum slat_result result = check_mapping(tree, mapping, flags);
	struct slat_walk walk;

	slat_assert_mode(worker, SLAT_EXCLUSIVE);
	if (result != SLAT_OK)
		return result;

	/* An unmap of this range may have deferred its flush. */
	slat_flush_if_stale(worker);

	slat_walk_begin(&walk, worker, mapping->range, 0, flags);
	while (slat_is_ok_or_retry(result) && mapping->range.bytes) {
		walk.min_level = largest_level(tree, mapping->range, mapping->hpa.value);
		slat_walk_next(&walk);

		if (slat_is_retired(tree)) {
			result = SLAT_RETIRED;
		} else if (walk.pte.level > walk.min_level) {
			result = slat_try_link(worker, &walk.pte, mapping->hpa.value, 0);
		} else if ((result = zap_before_mapping(&walk)) == SLAT_OK) {
			fill_step(&walk,
				  tree->new_leaf[mapping->type][mapping->permissions] |
					  slat_address_bits(&tree->format, mapping->hpa.value));
			slat_walk_advance(&walk);
			mapping->hpa.value += walk.pte.gpa - mapping->range.start.value;
			mapping->range = slat_walk_rest(&walk);
		}
		/* At each step, since a yield or an error may come next. */
		slat_walker_barrier();
	}
	slat_walk_end(&walk);
	return result;
}

/* Changing what a range is granted. */

/* The leaf at @pte, granted @permissions. Its age, dirty state and write-protection stay. */
static uint64_t with_permissions(const struct slat_tree *tree, const struct slat_pte_ref *pte,
				 unsigned int permissions, unsigned int flags)
{
	const struct slat_format *format = &tree->format;
	uint64_t leaf = slat_mkyoung(format, pte->entry);

	leaf = slat_clear_flags(format, leaf, format->read | format->may_execute);
	if (permissions & SLAT_READ)
		leaf = slat_set_flags(format, leaf, format->read);
	if (permissions & SLAT_EXECUTE)
		leaf = slat_set_flags(format, leaf, format->may_execute);

	if (!(permissions & SLAT_WRITE))
		leaf = slat_clear_flags(format, leaf, format->write | format->may_write);
	else if (flags & SLAT_PERMISSIONS_LOGGED)
		leaf = slat_set_flags(format, leaf, format->may_write);
	else if (!slat_may_write(format, leaf))
		leaf = slat_set_flags(format, leaf, slat_writable_flags(format));

	leaf = slat_leaf_for_level(format, slat_save_dirty_in_sw_bit(format, leaf), pte->level,
				   tree->nx_huge_pages);
	return slat_copy_age(format, leaf, pte->entry);
}

static bool gains_access(const struct slat_format *format, uint64_t before, uint64_t after)
{
	const uint64_t access = slat_access_flags(format, SLAT_RWX);

	return slat_test_flags(format, after, access) & ~slat_test_flags(format, before, access);
}

/* Every change is flushed, a gain too: arm64 and RISC-V may keep faulting on a stale TLB entry. */
static enum slat_result change_step(struct slat_walk *walk, unsigned int permissions)
{
	struct slat_worker *worker = walk->worker;

	for (unsigned int i = 0; i < walk->count; i++) {
		struct slat_pte_ref pte = slat_step_pte(walk, i);
		uint64_t leaf;

		if (!slat_is_present(&worker->tree->format, pte.entry))
			continue;
		leaf = with_permissions(worker->tree, &pte, permissions, walk->flags);
		if (leaf == pte.entry)
			continue;

		if (!slat_step_is_inside(walk)) {
			enum slat_result result = slat_try_split(worker, &pte, 0);

			return slat_is_ok_or_retry(result) ? SLAT_RETRY : result;
		}
		slat_maintain_caches_for(worker, &pte, leaf);
		if (!slat_try_set_pte(worker, &pte, leaf))
			return SLAT_RETRY;
		slat_gather_pte_flush(worker, pte.gpa, pte.level, pte.entry);
		if (gains_access(&worker->tree->format, pte.entry, leaf))
			slat_gather_grant_flush(worker, walk->pte.gpa, slat_step_end(walk));
	}
	slat_walk_advance(walk);
	return SLAT_OK;
}

enum slat_result slat_set_permissions(struct slat_worker *worker, struct slat_range *range,
				      unsigned int permissions, unsigned int flags)
{
	enum slat_result result =
		slat_check_range(worker->tree, *range, flags, SLAT_PERMISSIONS_LOGGED);
	struct slat_walk walk;

	slat_assert_mode(worker, SLAT_EXCLUSIVE);
	if (result == SLAT_OK)
		result = slat_check_leaf(worker->tree, permissions, SLAT_MEMORY_NORMAL);
	if (result != SLAT_OK)
		return result;

	slat_walk_begin(&walk, worker, *range, 0, flags);
	while (slat_is_ok_or_retry(result) && slat_walk_next(&walk))
		result = change_step(&walk, permissions);
	slat_walk_end(&walk);

	*range = slat_walk_rest(&walk);
	return result;
}
