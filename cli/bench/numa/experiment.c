// SPDX-License-Identifier: MIT
/* slat bench numa: a pre-copy with tables placed on their memory's node, and without. */
#include "bench/passes/backend.h"
#include "bench/passes/sweep.h"
#include "bench/print.h"
#include "host/kvm_module.h"
#include "options.h"
#include "results/results.h"
#include "size.h"

static const struct phrase phrases[] = {
	{ "pre_copy", "Pre-copy" },
	{ "tables=placed", "placement on" },
	{ "tables=unplaced", "placement off" },
	{ "nodes", "NUMA nodes" },
	{ "made_up_nodes", "Nodes are made up (counts only)" },
	{},
};

static void print(const struct plan *plan)
{
	const struct request *request = plan->request;

	print_heading(request->results, "%u %snodes; %s a vCPU, on %s; logged passes: %u",
		      plan->topology->count, plan->topology->made_up ? "made-up " : "",
		      size_text(plan_region_bytes(plan)), source_names[plan->source],
		      plan->iterations);
	print_figures(request->results, "pre_copy");
	if (plan->topology->made_up)
		puts("\nThere is no time, because the nodes are made up: run this on NUMA hardware for one.");
	if (request->on_kvm)
		puts("\nRemote table reads are unknown: the CPU makes them, and KVM does not count them.");
	if (request->on_kvm && kvm_module_loaded(SYSFS) != KVM_MODULE_SLAT)
		puts("So is the share of local tables: only slat tells where its tables lie.");
}

static void run(struct request *request)
{
	struct topology topology;
	struct plan plan = numa_parse(request, &topology);

	plan.backend->prepare(&plan);
	plan_describe(&plan);
	request_set(request, "nodes", json_integer(topology.count));
	request_set(request, "made_up_nodes", json_boolean(topology.made_up));
	topology_enter(&topology, 0);
	sweep_run(&plan);
	if (!request->json)
		print(&plan);
}

const struct experiment numa_experiment = {
	.name = "numa",
	.summary = "where a pre-copy's page tables lie on a host with several nodes",
	.title = "Tables on their memory's NUMA node",
	.letters = "v:b:s:i:",
	.options = numa_options,
	.lists = { "vcpus", "split", "placement" },
	.print_usage = numa_print_usage,
	.run = run,
	.phrases = phrases,
};
