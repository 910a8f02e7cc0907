// SPDX-License-Identifier: MIT
/* execute and dirty: each runs every trial of a plan. */
#include "table.h"
#include "workloads.h"

static const struct phrase phrases[] = {
	{ "populate", "Populating memory" },
	{ "execute", "Executing from memory" },
	{ "execute_again", "Executing again, mean of the later passes" },
	{ "execute_after_invalidation", "Executing after a host invalidation" },
	{ "first_pass", "First pass with logging on" },
	{ "later_passes", "Later passes with logging on, mean" },
	{ "start_log", "Starting the log" },
	{ "take_log", "Fetching and clearing the log, mean" },
	{ "log", "Logging by" },
	{ "stop_log", "Stopping the log" },
	{ "pass_after_logging", "First pass after logging" },
	{ "split=fault", "split on fault" },
	{},
};

/* In the order of the table: row by row, and from left to right. */
static void run_trials(const struct plan *plan)
{
	size_t columns = plan->write_percents.count * plan->splits.count;
	size_t trials = plan->vcpus.count * columns;

	for (size_t i = 0; i < trials; i++) {
		struct trial trial = {
			.plan = plan,
			.vcpus = plan->vcpus.items[i / columns],
			.write_percent =
				plan->write_percents.items[i % columns / plan->splits.count],
			.split = plan->splits.items[i % plan->splits.count],
		};

		show_progress(i, trials);
		trial_run(&trial, plan->request->results);
	}
	show_progress(trials, trials);
}

static void run(struct request *request, enum workload workload)
{
	struct plan plan = plan_parse(request, workload);

	plan.backend->prepare(&plan);
	plan_describe(&plan);
	run_trials(&plan);
	if (!request->json)
		table_print(&plan, request->results);
}

static void run_execute(struct request *request)
{
	run(request, WORKLOAD_EXECUTE);
}

static void run_dirty(struct request *request)
{
	run(request, WORKLOAD_DIRTY);
}

const struct experiment execute_experiment = {
	.name = "execute",
	.summary = "what fetching instructions from huge pages costs under the NX rule",
	.title = "Executing from huge pages under the NX rule",
	.letters = PLAN_LETTERS,
	.options = plan_options,
	.print_usage = plan_print_usage,
	.run = run_execute,
	.phrases = phrases,
};

const struct experiment dirty_experiment = {
	.name = "dirty",
	.summary = "what dirty logging costs a guest on huge pages",
	.title = "Dirty logging",
	.letters = PLAN_LETTERS,
	.options = plan_options,
	.print_usage = plan_print_usage,
	.run = run_dirty,
	.phrases = phrases,
};
