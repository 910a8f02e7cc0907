/* SPDX-License-Identifier: MIT */
#include "pass.h"

#include <stddef.h>

#include "fail.h"
#include "machine.h"
#include "shim/memory.h"

/* An odd number of tables, so that two threads share the one in the middle. */
#define REHEARSAL_PAGES (10 * PAGES_PER_MIB)

static struct pass run_pass(const struct row *row, const struct side *side, uint64_t pages,
			    bool rehearsal)
{
	/* A long pass is interrupted more often than a short one, which must not count against it.
	 */
	clockid_t clock = row->has_threads ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
	struct guest guest;
	struct pass pass;
	int64_t start;

	set_failure_context(row->name, side->name);
	guest = guest_create(side, pages, LEAF_4K, rehearsal);
	if (row->prepare)
		row->prepare(&guest);
	rcu_barrier();
	this_task.effects = (struct effects){ 0 };
	arena_evict();

	start = read_ns(clock);
	row->run(&guest);
	rcu_barrier();
	pass.ns_per_page = (double)(read_ns(clock) - start) / (double)pages;
	pass.flushes = this_task.effects.flushes;

	row->check(&guest);
	guest_destroy(&guest);
	set_failure_context(NULL, NULL);
	return pass;
}

struct pass time_pass(const struct row *row, const struct side *side, uint64_t pages)
{
	return run_pass(row, side, pages, false);
}

void rehearse(const struct row *row, const struct side *side)
{
	run_pass(row, side, REHEARSAL_PAGES, true);
}
