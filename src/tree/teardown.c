/* SPDX-License-Identifier: MIT */
/* Retiring a tree, and emptying it beside other threads. */
#include "tree/arguments.h"
#include "tree/flush.h"

void slat_retire(struct slat_worker *worker)
{
	struct slat_tree *tree = worker->tree;

	slat_gather(worker, 0, slat_gpa_limit(&tree->format), SLAT_ANY_LEVEL);
	worker->flush.tables = true;
	slat_flush(worker);
	slat_mark_retired(tree);
}

/*
 * Unmapping is safe in shared mode here. Nothing is added to a retired tree, so no fault can be
 * inside a detached table; and the range has no edges, so every step is one compare-and-swap that
 * only one of several threads can win.
 */
enum slat_result slat_teardown(struct slat_worker *worker, unsigned int flags)
{
	struct slat_range everything = SLAT_RANGE(0, slat_gpa_limit(&worker->tree->format));

	if (flags & ~SLAT_RANGE_FLAGS)
		return SLAT_BAD_FLAGS;
	if (!slat_is_retired(worker->tree))
		return SLAT_NOT_RETIRED;
	return slat_unmap(worker, &everything, flags);
}
