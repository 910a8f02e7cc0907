// SPDX-License-Identifier: MIT
#include "sweep.h"

#include "bench/numa/topology.h"
#include "bench/progress.h"
#include "workloads.h"

/* Takes the fastest-changing digit off @index. */
static unsigned int next_item(const struct list *list, size_t *index)
{
	const unsigned int item = list->items[*index % list->count];

	*index /= list->count;
	return item;
}

static struct trial trial_at(const struct plan *plan, size_t index)
{
	struct trial trial = { .plan = plan };

	trial.placed = next_item(&plan->placements, &index);
	trial.split = next_item(&plan->splits, &index);
	trial.write_percent = next_item(&plan->write_percents, &index);
	trial.vcpus = next_item(&plan->vcpus, &index);
	trial.counts_walks = plan->topology && !plan->request->on_kvm;
	return trial;
}

void sweep_run(const struct plan *plan)
{
	const size_t trials = plan->vcpus.count * plan->write_percents.count * plan->splits.count *
			      plan->placements.count;

	for (size_t i = 0; i < trials; i++) {
		struct trial trial = trial_at(plan, i);

		show_progress(i, trials);
		trial_run(&trial, plan->request->results);
		/* Counting slows the walks, so the time comes from another guest. */
		if (trial.counts_walks && !plan->topology->made_up) {
			trial.counts_walks = false;
			trial_run(&trial, plan->request->results);
		}
	}
	show_progress(trials, trials);
}
