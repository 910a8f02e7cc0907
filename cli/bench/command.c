// SPDX-License-Identifier: MIT
/* slat bench: runs every trial of a plan, and prints the results. */
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "results/results.h"
#include "table.h"
#include "workloads.h"

#define ERASE_LINE "\r\033[K"

static void describe_settings(const struct plan *plan, json_t *settings)
{
	set_member(settings, "bytes_per_vcpu", json_integer((json_int_t)plan_region_bytes(plan)));
	set_member(settings, "overlap", json_boolean(plan->overlap));
	set_member(settings, "backing", json_string(source_names[plan->source]));
	set_member(settings, "host_page_bytes", json_integer((json_int_t)plan->host_page_bytes));
	set_member(settings, "iterations", json_integer(plan->iterations));
}

/* In the order of the table: row by row, and from left to right. */
static void run_trials(const struct plan *plan, json_t *results)
{
	size_t columns = plan->write_percents.count * plan->splits.count;
	size_t trials = plan->vcpus.count * columns;
	bool watched = isatty(STDERR_FILENO);

	for (size_t i = 0; i < trials; i++) {
		struct trial trial = {
			.plan = plan,
			.vcpus = plan->vcpus.items[i / columns],
			.write_percent =
				plan->write_percents.items[i % columns / plan->splits.count],
			.split = plan->splits.items[i % plan->splits.count],
		};

		if (watched)
			fprintf(stderr, "trial %zu of %zu\r", i + 1, trials);
		trial_run(&trial, results);
	}
	if (watched)
		fputs(ERASE_LINE, stderr);
}

void bench_command(int argc, char **argv)
{
	struct plan plan;
	json_t *results;

	if (!plan_parse(&plan, argc, argv))
		return;
	results = results_create(experiment_names[plan.experiment], plan.label);
	set_member(json_object_get(results, "host"), "backend", json_string(plan.backend->name));
	plan.backend->prepare(&plan, results);
	describe_settings(&plan, json_object_get(results, "settings"));
	run_trials(&plan, results);

	if (plan.json) {
		json_dumpf(results, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
		putchar('\n');
	} else {
		table_print(&plan, results);
	}
	json_decref(results);
}
