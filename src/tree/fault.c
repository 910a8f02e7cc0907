/* SPDX-License-Identifier: MIT */
/*
 * Faults run in parallel. Each step is one compare-and-swap, and a fault never touches an entry
 * again after it has installed it, so it does not matter who changes that entry next.
 */
#include "tree/fault.h"

#include "tree/arguments.h"
#include "tree/detach.h"
#include "tree/flush.h"
#include "tree/maintain.h"
#include "tree/marks.h"
#include "tree/recent.h"
#include "tree/report.h"

/* SLAT_OK if the fault has work to do, given the entry at @place. */
static enum slat_result judge_entry(const struct slat_format *format,
				    const struct slat_request *request,
				    const struct slat_place *place)
{
	if (slat_is_frozen(format, place->entry))
		return SLAT_RETRY;
	if (!slat_is_leaf(format, place->entry, place->level))
		return SLAT_OK;
	if (slat_translate(format, place) != request->hpa ||
	    (place->entry & format->type_mask) != request->type_bits)
		return SLAT_OCCUPIED;
	return slat_allows(format, place->entry, request->access) ? SLAT_SPURIOUS : SLAT_OK;
}

static unsigned int how_to_link(const struct slat_request *request, unsigned int level)
{
	return (level <= request->denied_level ? SLAT_LINK_FOR_FETCH : 0) |
	       (request->by_dirty_bits ? SLAT_LINK_BY_DIRTY_BITS : 0);
}

enum slat_result slat_clear_the_way(struct slat_worker *worker, const struct slat_request *request,
				    struct slat_place *place)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	unsigned int level = request->level;

	if (slat_is_retired(tree))
		return SLAT_RETIRED;

	for (;;) {
		enum slat_result result;

		*place = slat_descend(tree, request->gpa, level);
		result = judge_entry(format, request, place);
		if (result != SLAT_OK)
			return result;

		if (place->level > level) {
			result = slat_try_link(worker, place, request->hpa,
					       how_to_link(request, place->level));
			if (!slat_link_can_go_on(result))
				return result;
		} else if (!slat_is_table(format, place->entry, level)) {
			return SLAT_OK;
		} else if (slat_mark_of(slat_table_below(tree, place->entry)) != SLAT_UNMARKED) {
			/* A table that was made for a fetch keeps its block small. */
			level--;
		} else {
			/* The table gives way, unless it has served this fault meanwhile. */
			struct slat_place below = slat_descend(tree, request->gpa, 0);

			result = judge_entry(format, request, &below);
			if (result != SLAT_OK)
				*place = below;
			return result;
		}
	}
}

bool slat_try_install(struct slat_worker *worker, const struct slat_place *place, uint64_t entry)
{
	const struct slat_format *format = &worker->tree->format;
	uint64_t rights = slat_access_flags(format, SLAT_RWX) | format->fast_write |
			  slat_reported_flags(format);

	if (slat_is_table(format, place->entry, place->level)) {
		if (!slat_try_collapse(worker, place, entry, false))
			return false;
		slat_dispose_detached(worker, NULL);
		return true;
	}

	if (!slat_try_change(worker, place, entry))
		return false;
	if (!slat_is_present(format, place->entry)) {
		slat_count_leaves(worker, place->level, slat_is_present(format, entry));
		return true;
	}

	/* Only a host that makes its own leaves takes something away. */
	if (slat_flags_on(format, place->entry, rights) & ~slat_flags_on(format, entry, rights)) {
		slat_report_if_cleaned(worker, place, entry);
		slat_gather_entry(worker, place->gpa, place->level, place->entry);
		slat_flush(worker);
	}
	return true;
}

static enum slat_result check_fault(const struct slat_tree *tree, const struct slat_fault *fault)
{
	enum slat_result result =
		slat_check_access(tree, fault->gpa, fault->access, fault->max_level);

	if (result == SLAT_OK)
		result = slat_check_leaf(tree, fault->permissions, fault->type);
	if (result == SLAT_OK)
		result = slat_check_host_range(tree, fault->hpa, slat_span(&tree->format, 0));
	if (result != SLAT_OK)
		return result;
	if ((fault->flags & ~(SLAT_FAULT_LOGGED | SLAT_FAULT_BY_DIRTY_BITS)) ||
	    fault->flags == SLAT_FAULT_BY_DIRTY_BITS)
		return SLAT_BAD_FLAGS;
	if ((fault->flags & SLAT_FAULT_BY_DIRTY_BITS) && !tree->format.hardware_sets_dirty)
		return SLAT_NO_DIRTY_BIT;
	return fault->access & ~fault->permissions ? SLAT_DENIED : SLAT_OK;
}

/* The largest leaf that the host page allows. */
static unsigned int host_level_of(const struct slat_tree *tree, const struct slat_fault *fault)
{
	uint64_t skew = slat_round_down(&tree->format, fault->gpa.value, 0) ^ fault->hpa.value;
	unsigned int level = (unsigned int)slat_min(fault->max_level, tree->max_leaf_level);

	while (slat_offset_in(&tree->format, skew, level))
		level--;
	return level;
}

static struct slat_request request_for(const struct slat_tree *tree, const struct slat_fault *fault,
				       unsigned int host_level)
{
	unsigned int level = fault->flags & SLAT_FAULT_LOGGED ? 0 : host_level;
	bool nx_forbids = tree->nx_huge_pages && (fault->access & SLAT_EXECUTE);

	return (struct slat_request){
		.gpa = slat_round_down(&tree->format, fault->gpa.value, 0),
		.hpa = fault->hpa.value,
		.access = fault->access,
		.level = nx_forbids ? 0 : level,
		.denied_level = nx_forbids ? level : 0,
		.type_bits = tree->format.type_bits[fault->type],
		.by_dirty_bits = (fault->flags & SLAT_FAULT_BY_DIRTY_BITS) != 0,
	};
}

/* The base page that the fault asks for, less its address. */
SLAT_INLINE uint64_t base_leaf_for(const struct slat_tree *tree, const struct slat_fault *fault)
{
	const struct slat_format *format = &tree->format;
	uint64_t leaf = tree->new_leaf[fault->type][fault->permissions];

	if (fault->access & SLAT_WRITE)
		return slat_turn_on(format, leaf, format->dirty);
	if (fault->flags == SLAT_FAULT_LOGGED)
		return slat_turn_off(format, leaf, format->write | format->dirty);
	return leaf;
}

static enum slat_result handle_valid_fault(struct slat_worker *worker,
					   const struct slat_fault *fault)
{
	const struct slat_tree *tree = worker->tree;
	const struct slat_format *format = &tree->format;
	const unsigned int host_level = host_level_of(tree, fault);
	const struct slat_request request = request_for(tree, fault, host_level);
	const uint64_t kept = slat_access_flags(format, SLAT_RWX) | format->dirty |
			      format->may_write | format->may_execute;
	const int64_t tables_before = worker->counts.tables;
	struct slat_place place;
	uint64_t leaf;

	do {
		enum slat_result result = slat_clear_the_way(worker, &request, &place);

		if (result == SLAT_SPURIOUS) {
			result = slat_end_allowed_fault(worker, &place, request.access);
			/* The split alone can serve a fetch, or a write that a dirty bit logs. */
			return worker->counts.tables != tables_before ? SLAT_OK : result;
		}
		if (result != SLAT_OK)
			return result;

		leaf = base_leaf_for(tree, fault) |
		       slat_address_bits(format, slat_round_down(format, request.hpa, place.level));
		if (slat_is_leaf(format, place.entry, place.level)) {
			/* The old leaf may stem from a later host look-up than this fault's. */
			uint64_t old = slat_made_young(format, place.entry);

			leaf = slat_turn_on(format, leaf, slat_flags_on(format, old, kept));
		}
		leaf = slat_sized(format, leaf, place.level, tree->nx_huge_pages);
		slat_maintain_for(worker, &place, leaf);
	} while (!slat_try_install(worker, &place, leaf));

	if (place.level < host_level && !slat_is_present(format, place.entry)) {
		struct slat_place installed = { place.slot, leaf, place.gpa, place.level };

		slat_fill_around(worker, &installed, host_level, fault->flags);
	}
	slat_end_fault(worker, &place, worker->counts.tables != tables_before);
	return SLAT_OK;
}

static SLAT_NOINLINE enum slat_result handle_any_fault(struct slat_worker *worker,
						       const struct slat_fault *fault)
{
	enum slat_result result = check_fault(worker->tree, fault);

	return result == SLAT_OK ? handle_valid_fault(worker, fault) : result;
}

/* Whether check_fault() would pass a fault on a base page of the plain geometry, in fewer steps. */
SLAT_INLINE bool is_plain_and_valid(const struct slat_tree *tree, const struct slat_fault *fault)
{
	return fault->gpa.value < tree->plain_fault_limit &&
	       !(fault->hpa.value & tree->bad_hpa_bits) &&
	       !(fault->max_level | (fault->flags & ~SLAT_FAULT_LOGGED) |
		 (fault->access & ~fault->permissions)) &&
	       fault->access && slat_check_leaf(tree, fault->permissions, fault->type) == SLAT_OK;
}

/* A guest of base pages takes 512 times the faults, so that case runs straight through. */
enum slat_result slat_fault(struct slat_worker *worker, const struct slat_fault *fault)
{
	const struct slat_tree *tree = worker->tree;
	const uint64_t gpa = fault->gpa.value;
	uint64_t empty = tree->format.empty;
	uint64_t *entries;

	if (slat_unlikely(!is_plain_and_valid(tree, fault)))
		return handle_any_fault(worker, fault);

	entries = slat_remembered_table(worker, gpa);
	if (slat_unlikely(!entries))
		entries = slat_find_and_remember_table(worker, gpa);
	if (slat_unlikely(!entries ||
			  !slat_try_swap(&entries[slat_plain_index(gpa, 0)], &empty,
					 base_leaf_for(tree, fault) | fault->hpa.value)))
		return handle_any_fault(worker, fault);
	slat_count_leaves(worker, 0, 1);
	slat_walker_barrier();
	return SLAT_OK;
}
