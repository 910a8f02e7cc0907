/* SPDX-License-Identifier: MIT */
/* Times slat beside KVM's own MMU, natively and in one process: see docs/performance.md. */
#include <stdio.h>

#include "../cli/host/cpu.h"
#include "compare.h"
#include "machine.h"
#include "shim/memory.h"
#include "studies/study.h"

#define JSON_VERSION 1
#define FORMAT "EPT with A/D bits, 4 levels"
#define ENOUGH_HUGE_PERCENT 90

/* The makefile defines LINUX_VERSION and MEASURED_FLAGS. */
static json_t *introduce_method(const struct options *options)
{
	printf("KVM of Linux %s; %s\n", LINUX_VERSION, FORMAT);
	return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:I, s:s}", "execution", "native", "linux",
			 LINUX_VERSION, "compiler", __VERSION__, "flags", MEASURED_FLAGS, "format",
			 FORMAT, "statistic", "minimum of alternating passes", "guest_pages",
			 (json_int_t)options->guest_pages, "unit", "ns for each 4 KiB page");
}

static json_t *introduce_cpu(void)
{
	const struct cpu cpu = cpu_describe();
	const bool is_virtual = *cpu.hypervisor;
	double locked_ns = machine_locked_instruction_ns();

	printf("Native, on %s%s; a locked instruction takes %.1f ns\n", cpu.model,
	       is_virtual ? " (virtual)" : "", locked_ns);
	if (machine_cpu_of(0) == machine_cpu_of(1))
		puts("Only one CPU may be used, so the times of two threads mean nothing.");
	return json_pack("{s:s, s:b, s:[i,i], s:f}", "model", cpu.model, "virtual", is_virtual,
			 "pinned_to", machine_cpu_of(0), machine_cpu_of(1), "locked_instruction_ns",
			 locked_ns);
}

static void note_huge_pages(json_t *results)
{
	unsigned int percent = arena_huge_percent();

	results_set(json_object_get(results, "method"), "arena_huge_percent",
		    json_integer(percent));
	if (percent < ENOUGH_HUGE_PERCENT)
		printf("\nOnly %u%% of the arena got huge pages, so the times include TLB misses that a"
		       " kernel does not have.\n",
		       percent);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	json_t *results = json_pack("{s:i}", "version", JSON_VERSION);

	if (options.json_path)
		results_check_path(options.json_path);
	setvbuf(stdout, NULL, _IOLBF, 0);
	machine_choose_cpus();

	results_set(results, "cpu", introduce_cpu());
	results_set(results, "method", introduce_method(&options));

	results_set(results, "rows", compare_rows(&options));
	for (const struct study *const *study = studies; *study; study++)
		if (is_chosen(&options, (*study)->name))
			results_set(results, (*study)->name, (*study)->run(&options));
	note_huge_pages(results);

	if (options.json_path)
		results_write(results, options.json_path);
	json_decref(results);
	return conclude_verdicts();
}
