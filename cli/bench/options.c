// SPDX-License-Identifier: MIT
/* From slat bench's command line to a plan. */
#include "plan.h"

#include <stdio.h>
#include <string.h>

#include "backend.h"
#include "harness/paging.h"
#include "results/results.h"
#include "size.h"

enum {
	OPTION_ON = 256,
	OPTION_SPLIT,
	OPTION_SET_PARAMETERS,
	OPTION_JSON,
	OPTION_LABEL,
};

static const struct option known[] = {
	{ "vcpus", required_argument, NULL, 'v' },
	{ "bytes", required_argument, NULL, 'b' },
	{ "overlap", no_argument, NULL, 'o' },
	{ "backing", required_argument, NULL, 's' },
	{ "format", required_argument, NULL, 'm' },
	{ "write-percent", required_argument, NULL, 'w' },
	{ "iterations", required_argument, NULL, 'i' },
	{ "split", required_argument, NULL, OPTION_SPLIT },
	{ "on", required_argument, NULL, OPTION_ON },
	{ "set-parameters", no_argument, NULL, OPTION_SET_PARAMETERS },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "label", required_argument, NULL, OPTION_LABEL },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static void print_usage(void)
{
	printf("Usage: slat bench execute|dirty [OPTION]...\n"
	       "\n"
	       "execute   Under the NX huge page rule, each vCPU writes a return instruction to every\n"
	       "          page of its region, then calls every page; and again once the host has\n"
	       "          invalidated the memory.\n"
	       "dirty     Each vCPU populates its region, then reads or writes every page with dirty\n"
	       "          logging on; and again once logging has stopped.\n"
	       "\n"
	       "  --on soft|kvm             threads on libslat, which says nothing of the host's KVM;\n"
	       "                            or real vCPUs on /dev/kvm (soft)\n"
	       "  -v, --vcpus LIST          vCPUs, 1 to %u each, such as 2,16,96 (1)\n"
	       "  -b, --bytes SIZE          each vCPU's region, such as 512M or 1.5GiB (1G)\n"
	       "  -o, --overlap             all vCPUs share one region\n"
	       "  -s, --backing NAME        anonymous, anonymous_thp, anonymous_hugetlb,\n"
	       "                            anonymous_hugetlb_2mb, anonymous_hugetlb_1gb, shmem or\n"
	       "                            shared_hugetlb (anonymous_thp)\n"
	       "  -m, --format NAME         soft only: ept4, ept5, ept_no_ad4, ept_no_ad5, npt4 or\n"
	       "                            npt5, where the digit is the number of levels (ept4)\n"
	       "  -w, --write-percent LIST  dirty only: the share of pages written (5,100)\n"
	       "  -i, --iterations N        passes that execute, or are logged, 1 to %u (1)\n"
	       "  --split LIST              what becomes of a huge page when a small one is needed:\n"
	       "                              drop   it is unmapped (soft only)\n"
	       "                              fault  that fault splits it\n"
	       "                              eager  it is split when logging starts (dirty only)\n"
	       "                            (soft: all that apply; kvm: what the host does now)\n"
	       "  --set-parameters          kvm only: set the module parameters that the experiment\n"
	       "                            needs, and restore them. They affect every VM on the host\n"
	       "  --json                    print JSON for 'slat report', instead of a table\n"
	       "  --label TEXT              the run's name in a report, up to %u bytes\n"
	       "\n"
	       "A LIST is up to %d values with commas between them; every combination is run.\n"
	       "On kvm, execute needs kvm.nx_huge_pages=Y; dirty needs kvm.eager_page_split=N for\n"
	       "--split fault, and Y for eager.\n"
	       "\n"
	       "Example: slat bench dirty -v 1,2,4 -b 256M -s anonymous_hugetlb_1gb\n",
	       MAX_VCPUS, MAX_ITERATIONS, RESULTS_MAX_TEXT_BYTES, LIST_MAX);
}

static const char *parse_label(const char *text)
{
	json_t *encoded = json_string(text);

	if (!encoded)
		refuse("--label is not UTF-8; type it in a UTF-8 terminal, or in ASCII");
	json_decref(encoded);
	if (strlen(text) > RESULTS_MAX_TEXT_BYTES)
		refuse("--label is over %u bytes long; shorten it", RESULTS_MAX_TEXT_BYTES);
	return text;
}

static const struct backend *parse_backend(const char *text)
{
	const char *const names[] = { soft_backend.name, kvm_backend.name, NULL };

	return parse_choice("--on", text, names) ? &kvm_backend : &soft_backend;
}

static void take_option(struct plan *plan, int option, const char *value)
{
	switch (option) {
	case 'v':
		plan->vcpus = parse_numbers("--vcpus", value, 1, MAX_VCPUS);
		break;
	case 'b':
		plan->bytes_per_vcpu = parse_size("--bytes", value);
		break;
	case 'o':
		plan->overlap = true;
		break;
	case 's':
		plan->source = parse_choice("--backing", value, source_names);
		break;
	case 'm':
		plan->format = value;
		break;
	case 'w':
		plan->write_percents = parse_numbers("--write-percent", value, 1, 100);
		break;
	case 'i':
		plan->iterations = parse_number("--iterations", value, 1, MAX_ITERATIONS);
		break;
	case OPTION_SPLIT:
		plan->splits = parse_choices("--split", value, split_names);
		break;
	case OPTION_ON:
		plan->backend = parse_backend(value);
		break;
	case OPTION_SET_PARAMETERS:
		plan->set_parameters = true;
		break;
	case OPTION_JSON:
		plan->json = true;
		break;
	case OPTION_LABEL:
		plan->label = parse_label(value);
		break;
	}
}

static void take_experiment(struct plan *plan, int count, char **words)
{
	if (!count)
		refuse("name an experiment: execute or dirty (see 'slat bench --help')");
	plan->experiment = parse_choice("the experiment", words[0], experiment_names);
	if (count > 1 && plan->json && strstr(words[1], ".json"))
		refuse("--json takes no file name; write '--json > %s'", words[1]);
	if (count > 1)
		refuse("'%s' belongs to no option; put quotes around a value that has spaces",
		       words[1]);
}

static void settle_workload(struct plan *plan)
{
	bool execute = plan->experiment == EXPERIMENT_EXECUTE;

	if (plan->bytes_per_vcpu < SIZE_4K)
		refuse("--bytes is %s, which is less than a page; give at least 4K, or add a unit",
		       size_text(plan->bytes_per_vcpu));
	if (execute && plan->write_percents.count)
		refuse("execute has no share of writes; leave --write-percent out, or run dirty");
	if (execute && list_has(&plan->splits, SPLIT_EAGER))
		refuse("only dirty logging splits eagerly; use --split fault, or run dirty");
	if (!plan->write_percents.count)
		plan->write_percents =
			execute ? (struct list){ { 100 }, 1 } : (struct list){ { 5, 100 }, 2 };
}

bool plan_parse(struct plan *plan, int argc, char **argv)
{
	*plan = (struct plan){
		.backend = &soft_backend,
		.bytes_per_vcpu = SIZE_1G,
		.source = SOURCE_THP,
		.iterations = 1,
		.label = "",
		.vcpus = { { 1 }, 1 },
	};
	for (int option;
	     (option = next_option(argc, argv, ":v:b:os:m:w:i:h", known, "bench")) != -1;) {
		if (option == 'h') {
			print_usage();
			return false;
		}
		take_option(plan, option, optarg);
	}
	take_experiment(plan, argc - optind, argv + optind);
	settle_workload(plan);
	return true;
}
