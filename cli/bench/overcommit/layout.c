// SPDX-License-Identifier: MIT
/* How much memory each guest of a trial gets, and whether that can work. */
#include "bench/guest_limits.h"
#include "fail.h"
#include "overcommit.h"
#include "size.h"

/* Every vCPU gets whole huge pages, so that both sizes of page run the same guest. */
struct overcommit_trial overcommit_lay_out(const struct overcommit_plan *plan,
					   enum job_kind workload)
{
	const unsigned int vms = workload == JOB_CHASE ? plan->vms : 1;
	const unsigned int vcpus_a_vm = workload == JOB_CHASE ? 1 : plan->vcpus;
	const uint64_t bytes = round_up(plan->bytes, plan->huge_page_bytes * vms * vcpus_a_vm);

	return (struct overcommit_trial){
		.plan = plan,
		.workload = workload,
		.vms = vms,
		.vcpus_a_vm = vcpus_a_vm,
		.vm_bytes = bytes / vms,
		.limit_bytes = bytes * plan->limit_percent / 100,
	};
}

void overcommit_must_fit(const struct overcommit_plan *plan, uint64_t address_space)
{
	for (size_t i = 0; i < plan->workloads.count; i++) {
		const struct overcommit_trial trial =
			overcommit_lay_out(plan, plan->workloads.items[i]);
		/* With one, sorting would swap a huge page in and out for every record. */
		const uint64_t least = 2 * plan->huge_page_bytes * trial.vms * trial.vcpus_a_vm;

		if (trial.limit_bytes < least)
			refuse("%s needs a limit of %s, two huge pages for each vCPU, and would get %s; raise --bytes or --limit",
			       job_names[trial.workload], size_text(least),
			       size_text(trial.limit_bytes));
		guest_must_fit(trial.vm_bytes, address_space, "lower --bytes");
		memory_must_have(trial.vm_bytes * trial.vms, "filling its pages", "lower --bytes");
	}
}
