// SPDX-License-Identifier: MIT
#include "plan.h"

#include "harness/paging.h"
#include "size.h"

const char *const split_names[] = { "drop", "fault", "eager", "adaptive", NULL };
const char *const logging_names[] = { "protect", "scan", NULL };
const char *const source_names[] = {
	[SOURCE_ANONYMOUS] = "anonymous",
	[SOURCE_THP] = "anonymous_thp",
	[SOURCE_HUGETLB] = "anonymous_hugetlb",
	[SOURCE_HUGETLB_2M] = "anonymous_hugetlb_2mb",
	[SOURCE_HUGETLB_1G] = "anonymous_hugetlb_1gb",
	[SOURCE_SHMEM] = "shmem",
	[SOURCE_SHARED_HUGETLB] = "shared_hugetlb",
	NULL,
};

uint64_t source_page_bytes(enum source source, uint64_t page_bytes, uint64_t thp_bytes,
			   uint64_t hugetlb_bytes)
{
	switch (source) {
	case SOURCE_THP:
		return thp_bytes;
	case SOURCE_HUGETLB_2M:
		return SIZE_2M;
	case SOURCE_HUGETLB_1G:
		return SIZE_1G;
	case SOURCE_HUGETLB:
	case SOURCE_SHARED_HUGETLB:
		return hugetlb_bytes;
	default:
		return page_bytes;
	}
}

uint64_t plan_region_bytes(const struct plan *plan)
{
	return round_up(plan->bytes_per_vcpu,
			plan->topology ? plan->host_page_bytes : plan->page_bytes);
}

uint64_t plan_guest_bytes(const struct plan *plan, unsigned int vcpus)
{
	return round_up(plan_region_bytes(plan) * (plan->overlap ? 1 : vcpus),
			plan->host_page_bytes);
}

void plan_must_fit_addresses(const struct plan *plan, uint64_t address_space)
{
	guest_must_fit(plan_guest_bytes(plan, list_max(&plan->vcpus)), address_space, SHRINK);
}

void plan_describe(const struct plan *plan)
{
	const struct request *request = plan->request;

	request_set(request, "bytes_per_vcpu", json_integer((json_int_t)plan_region_bytes(plan)));
	request_set(request, "overlap", json_boolean(plan->overlap));
	request_set(request, "backing", json_string(source_names[plan->source]));
	request_set(request, "host_page_bytes", json_integer((json_int_t)plan->host_page_bytes));
	request_set(request, "iterations", json_integer(plan->iterations));
	if (plan->workload != WORKLOAD_EXECUTE)
		request_set(request, "log",
			    json_string(plan->logging == LOGGING_PML
						? "pml"
						: logging_names[plan->logging]));
}
