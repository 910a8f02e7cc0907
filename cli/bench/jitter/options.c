// SPDX-License-Identifier: MIT
/* From slat bench jitter's command line to a plan. */
#include "jitter.h"

#include "fail.h"
#include "size.h"

#define DEFAULT_ACCESSES 10000000U
#define DEFAULT_PASSES 50U
#define DEFAULT_FAULT_EVERY 100U
#define DEFAULT_REPEATS 5U

#define MAX_ACCESSES 4000000000U
#define MAX_TABLES 262144U
#define MAX_PASSES 10000U
#define MAX_FAULT_EVERY 1000000U

enum {
	OPTION_RECOVERY = FIRST_OWN_OPTION,
	OPTION_FAULT_EVERY,
	OPTION_NO_PIN,
};

const char *const recovery_names[] = { "none", "exclusive", "dropping", "in-place", NULL };

const struct option jitter_options[] = {
	{ "vcpus", required_argument, NULL, 'v' },
	{ "accesses", required_argument, NULL, 'a' },
	{ "tables", required_argument, NULL, 't' },
	{ "passes", required_argument, NULL, 'p' },
	{ "repeats", required_argument, NULL, 'r' },
	{ "recovery", required_argument, NULL, OPTION_RECOVERY },
	{ "fault-every", required_argument, NULL, OPTION_FAULT_EVERY },
	{ "no-pin", no_argument, NULL, OPTION_NO_PIN },
	{},
};

void jitter_print_usage(void)
{
	printf("Usage: slat bench jitter [OPTION]...\n"
	       "\n"
	       "Fetches split huge pages under the NX rule. Then vCPUs time each of their accesses, some\n"
	       "of which fault, while a pass of recovery takes all of those splits back.\n"
	       "\n"
	       "  --recovery LIST           none: no pass runs while accesses are timed;\n"
	       "                            exclusive: it holds the lock exclusively, and unmaps;\n"
	       "                            dropping: it holds the lock shared, and unmaps;\n"
	       "                            in-place: it holds the lock shared, and merges\n"
	       "                            (soft: all; kvm: all that the loaded module has)\n"
	       "  -v, --vcpus N             vCPUs, 1 to %u (1)\n"
	       "  -a, --accesses N          accesses in a trial, over all vCPUs and passes (%u)\n"
	       "  -t, --tables N            huge pages that a pass recovers (soft: 8192; kvm: 512)\n"
	       "  -p, --passes N            passes in a trial (%u)\n"
	       "  -r, --repeats N           trials of each kind, 1 to %u (%u)\n"
	       "  --fault-every N           one access in so many is to an unmapped page (%u)\n"
	       "  --no-pin                  do not give each vCPU a CPU of its own\n",
	       MAX_VCPUS, DEFAULT_ACCESSES, DEFAULT_PASSES, MAX_REPEATS, DEFAULT_REPEATS,
	       DEFAULT_FAULT_EVERY);
	request_print_usage();
	printf("\n"
	       "On kvm it needs --set-parameters: it turns kvm.nx_huge_pages on, and drives recovery\n"
	       "through kvm.nx_huge_pages_recovery_ratio, _recovery_period_ms and _recover_in_place.\n"
	       "\n"
	       "Example: slat bench jitter --recovery none,in-place -r 1\n");
}

static void take_option(struct jitter_plan *plan, int option, const char *value)
{
	switch (option) {
	case 'v':
		plan->vcpus = parse_number("--vcpus", value, 1, MAX_VCPUS);
		break;
	case 't':
		plan->tables = parse_number("--tables", value, 1, MAX_TABLES);
		break;
	case 'p':
		plan->passes = parse_number("--passes", value, 1, MAX_PASSES);
		break;
	case 'r':
		plan->repeats = parse_number("--repeats", value, 1, MAX_REPEATS);
		break;
	case OPTION_RECOVERY:
		plan->recoveries = parse_choices("--recovery", value, recovery_names);
		break;
	case OPTION_FAULT_EVERY:
		plan->fault_every = parse_number("--fault-every", value, 1, MAX_FAULT_EVERY);
		break;
	case OPTION_NO_PIN:
		plan->pin = false;
		break;
	}
}

struct jitter_plan jitter_parse(struct request *request)
{
	unsigned int accesses = DEFAULT_ACCESSES, streams;
	struct jitter_plan plan = {
		.request = request,
		.vcpus = 1,
		.passes = DEFAULT_PASSES,
		.fault_every = DEFAULT_FAULT_EVERY,
		.repeats = DEFAULT_REPEATS,
		.pin = true,
	};

	for (int option; (option = request_next_option(request)) != -1;) {
		if (option == 'a')
			accesses = parse_number("--accesses", optarg, 1, MAX_ACCESSES);
		else
			take_option(&plan, option, optarg);
	}
	streams = plan.vcpus * plan.passes;
	if (accesses < streams)
		refuse("%u accesses are fewer than one for each vCPU and pass; give at least %u",
		       accesses, streams);
	plan.stream_accesses = (unsigned int)(round_up(accesses, streams) / streams);
	plan.backend = request->on_kvm ? &jitter_on_kvm : &jitter_on_soft;
	return plan;
}

void jitter_must_fit(const struct jitter_plan *plan, uint64_t address_space)
{
	uint64_t bytes = code_bytes(plan) + fresh_bytes(plan);

	/* A stream picks its pages with 32 random bits. */
	if (code_bytes(plan) / plan->page_bytes > UINT32_MAX)
		refuse("%u tables are too many for this format; lower --tables", plan->tables);
	guest_must_fit(bytes, address_space, JITTER_SHRINK);
}
